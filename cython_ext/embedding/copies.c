/* This file loads libpython and its extension modules as copies in memory, with renamed symbols.
 *
 * Extensions look for CPython's symbols in the whole process, so libpython must be loaded globally.
 * Under its own names it would then capture any Python that the program has or starts. Renamed, the
 * two cannot see each other. Nothing changes but bytes in a copy's table of names.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "embedding.h"

typedef struct {
    char *bytes;
    size_t size, loaded; /* the file's, and how much of it the loader maps */
    char *names;
    ElfW(Sym) *symbols, *symbols_end;
    ElfW(Dyn) *dynamic;
} image;

typedef struct copy {
    char *path;
    void *handle;
    struct copy *next;
} copy;

static pthread_mutex_t copying = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static copy *copies;

static int starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns those bytes of the file, or NULL if they are not all in it. */
static void *part_of(const image *file, size_t offset, size_t size, size_t alignment) {
    int is_inside = offset <= file->size && size <= file->size - offset && offset % alignment == 0;
    return is_inside ? file->bytes + offset : NULL;
}

/* Whether the dynamic section ends, and each name that we read lies in the table of names. */
static int has_sound_names(const image *file, size_t names_size, size_t dynamic_size) {
    if (!names_size || file->names[names_size - 1]) return 0;
    for (const ElfW(Sym) *each = file->symbols; each < file->symbols_end; each++)
        if (each->st_name >= names_size) return 0;
    for (size_t at = 0; at < dynamic_size / sizeof(ElfW(Dyn)); at++) {
        ElfW(Sxword) tag = file->dynamic[at].d_tag;
        int is_name = tag == DT_NEEDED || tag == DT_SONAME || tag == DT_RPATH || tag == DT_RUNPATH;
        if (is_name && file->dynamic[at].d_un.d_val >= names_size) return 0;
        if (tag == DT_NULL) return 1;
    }
    return 0;
}

static int find_tables(image *file) {
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header, 8);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    const ElfW(Phdr) *segments =
        part_of(file, header->e_phoff, header->e_phnum * sizeof *segments, 8);
    const ElfW(Shdr) *sections =
        part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, 8);
    if (!segments || !sections) return 0;
    for (const ElfW(Phdr) *each = segments; each < segments + header->e_phnum; each++) {
        if (!part_of(file, each->p_offset, each->p_filesz, 1)) return 0;
        if (each->p_offset + each->p_filesz > file->loaded)
            file->loaded = each->p_offset + each->p_filesz;
    }
    size_t names_size = 0, dynamic_size = 0;
    for (const ElfW(Shdr) *each = sections; each < sections + header->e_shnum; each++) {
        void *contents = part_of(file, each->sh_offset, each->sh_size, 8);
        if (each->sh_type == SHT_DYNAMIC) file->dynamic = contents, dynamic_size = each->sh_size;
        if (each->sh_type != SHT_DYNSYM) continue;
        if (!contents || each->sh_link >= header->e_shnum) return 0;
        file->symbols = contents;
        file->symbols_end = file->symbols + each->sh_size / sizeof(ElfW(Sym));
        names_size = sections[each->sh_link].sh_size;
        file->names = part_of(file, sections[each->sh_link].sh_offset, names_size, 1);
    }
    return file->names && file->dynamic && has_sound_names(file, names_size, dynamic_size);
}

/* Maps the file privately, so that writes to it stay in this process. */
static int map_image(const char *path, image *file) {
    struct stat about;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return 0;
    *file = (image){.size = fstat(descriptor, &about) == 0 ? about.st_size : 0};
    file->bytes = mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (file->bytes == MAP_FAILED) return 0;
    if (find_tables(file)) return 1;
    munmap(file->bytes, file->size);
    return 0;
}

/* The linker stores a name that ends another only once. So every "Py" in a name is replaced, and
 * the functions that we stand in for keep their endings. */
static void rename_symbols(image *file, int is_libpython) {
    for (const ElfW(Sym) *each = file->symbols; each < file->symbols_end; each++) {
        char *name = file->names + each->st_name;
        if (is_libpython && (!strcmp(name, "dlopen") || !strcmp(name, "sigaction")))
            memcpy(name, "sb", 2);
        if (!is_libpython && each->st_shndx != SHN_UNDEF) continue; /* such as PyInit_x */
        if (starts_with(name + (*name == '_'), "Py") || starts_with(name + (*name == '_'), PRIVATE))
            while ((name = strstr(name, "Py"))) memcpy(name, PRIVATE, 2);
    }
    for (const ElfW(Dyn) *each = file->dynamic; each->d_tag != DT_NULL; each++)
        if ((each->d_tag == DT_SONAME || each->d_tag == DT_NEEDED) &&
            starts_with(file->names + each->d_un.d_val, "libpython"))
            memcpy(file->names + each->d_un.d_val + strlen("lib"), PRIVATE, 2);
}

static void load_from_origin(const char *name, const char *search, const char *original) {
    char path[PATH_MAX], *rest, *folders = strdup(search);
    if (!folders) return;
    int origin = strrchr(original, '/') - original;
    for (char *each = strtok_r(folders, ":", &rest); each; each = strtok_r(NULL, ":", &rest)) {
        if (!starts_with(each, "$ORIGIN") && !starts_with(each, "${ORIGIN}")) continue;
        snprintf(path, sizeof path, "%.*s%s/%s", origin, original, strchrnul(each, '/'), name);
        if (access(path, R_OK) == 0 && dlopen(path, RTLD_NOW)) break;
    }
    free(folders);
}

/* Loads what a library needs from beside its own file, since the copy is beside nothing. */
static void load_neighbours(const image *file, const char *original) {
    const char *search = "";
    for (const ElfW(Dyn) *each = file->dynamic; each->d_tag != DT_NULL; each++)
        if (each->d_tag == DT_RPATH || each->d_tag == DT_RUNPATH)
            search = file->names + each->d_un.d_val;
    for (const ElfW(Dyn) *each = file->dynamic; each->d_tag != DT_NULL; each++) {
        const char *name = file->names + each->d_un.d_val;
        if (each->d_tag == DT_NEEDED && !dlopen(name, RTLD_LAZY | RTLD_NOLOAD))
            load_from_origin(name, search, original);
    }
}

static void *load_image(const image *file, const char *original, int mode) {
    static int count;
    char name[PATH_MAX] = "/proc/self/fd";
    size_t whole_pages = (file->loaded | (getpagesize() - 1)) + 1; /* as qemu-user needs them */
    struct rlimit limit; /* a file in memory that passed it would end the program with SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < whole_pages)
        return fail("cannot copy %s into memory: raise `ulimit -f` above its size", original);
    int low = memfd_create(strrchr(original, '/') + 1, MFD_CLOEXEC);
    if (low < 0) return fail("cannot make a file in memory: %m");
    /* Out of the program's way: it may have closed its stdout, and go on writing there. */
    int descriptor = fcntl(low, F_DUPFD_CLOEXEC, 200);
    if (descriptor < 0) descriptor = fcntl(low, F_DUPFD_CLOEXEC, 3); /* under a low `ulimit -n` */
    close(low);
    void *handle = NULL;
    if (descriptor < 0 || ftruncate(descriptor, whole_pages) != 0 ||
        write(descriptor, file->bytes, file->loaded) != file->loaded) {
        fail("cannot copy %s into memory: %m", original);
    } else {
        /* The loader knows a library by its name, so no two copies may have the same. */
        for (int bits = ++count; bits; bits >>= 1) strcat(name, bits & 1 ? "/." : "//.");
        sprintf(name + strlen(name), "/%d", descriptor);
        handle = dlopen(name, mode | RTLD_NODELETE);
    }
    if (descriptor >= 0) close(descriptor);
    return handle;
}

static void *load_copy(const char *path, int mode, int is_libpython) {
    image file;
    if (!strchr(path, '/') || !map_image(path, &file)) return fail("%s is no library", path);
    rename_symbols(&file, is_libpython);
    load_neighbours(&file, path);
    void *handle = load_image(&file, path, mode);
    munmap(file.bytes, file.size);
    return handle;
}

void *load_private_libpython(const char *path) {
    void *handle = load_copy(path, RTLD_NOW | RTLD_GLOBAL, 1);
    const char *error = handle ? NULL : dlerror();
    return error ? fail("cannot load %s: %s", path, error) : handle;
}

/* The private Python's dlopen. It imports extensions with it. Where ctypes is built in, that calls
 * it too, for libraries that must be the very ones that the program has. */
EXPORTED void *sbopen(const char *path, int mode) {
    image file;
    int is_extension = 0;
    if (path && strchr(path, '/') && !(mode & RTLD_NOLOAD) && map_image(path, &file)) {
        for (const ElfW(Sym) *each = file.symbols; each < file.symbols_end; each++)
            is_extension |= each->st_shndx && starts_with(file.names + each->st_name, "PyInit_");
        munmap(file.bytes, file.size);
    }
    if (!is_extension) return dlopen(path, mode);
    pthread_mutex_lock(&copying);
    copy *known = copies;
    while (known && strcmp(known->path, path) != 0) known = known->next;
    void *handle = known ? known->handle : load_copy(path, mode, 0);
    if (!known && handle && (known = malloc(sizeof *known))) {
        *known = (copy){strdup(path), handle, copies};
        copies = known->path ? known : copies;
    }
    pthread_mutex_unlock(&copying);
    return handle;
}

/* Its sigaction, which changes nothing. Importing `signal` would take over Ctrl-C. */
EXPORTED int sbgaction(int number, const struct sigaction *wanted, struct sigaction *present) {
    (void)wanted;
    return sigaction(number, NULL, present);
}
