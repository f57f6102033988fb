/* Finding the libraries that used NVTX before any tool had been named, and so tell none.
 *
 * Each library has its own nvtxGlobals_t, in its initialized data. The symbol is hidden, so we know
 * the structure by the sizes that it begins with. Its first call sets the state to COMPLETE, and
 * without a tool it clears the functions' pointers.
 */
#include <link.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint32_t state;
    size_t callbacks_size;
    void *get_table;
    size_t version_size;
    uint32_t version, reserved;
    void *set_version, *mark;
} sb_nvtx_globals;

/* It reads between other libraries' variables, and beside their threads. */
__attribute__((no_sanitize_address, no_sanitize_thread))
static int sb_has_silent_nvtx(const struct dl_phdr_info *library) {
    enum { COMPLETE = 2, CALLBACKS_SIZE = 16, VERSION_SIZE = 24, OLDEST = 2, NEWEST = 9 };
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
        uintptr_t start = library->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (uintptr_t at = (start + 7) & ~7ul; at + sizeof(sb_nvtx_globals) <= end; at += 8) {
            const volatile sb_nvtx_globals *found = (const volatile sb_nvtx_globals *)at;
            if (found->callbacks_size == CALLBACKS_SIZE && found->version_size == VERSION_SIZE &&
                found->state == COMPLETE && found->version >= OLDEST && found->version <= NEWEST &&
                !found->reserved && found->get_table && found->set_version && !found->mark)
                return 1;
        }
    }
    return 0;
}

typedef struct { char text[4096]; size_t size; } sb_names;

/* For dl_iterate_phdr. It adds a line with the file's name, as far as there is room. */
static int sb_add_early_user(struct dl_phdr_info *library, size_t size, void *argument) {
    sb_names *names = argument;
    const char *slash = strrchr(library->dlpi_name, '/');
    const char *name = slash ? slash + 1 : "the program";
    size = strlen(name);
    if (names->size + size < sizeof names->text && sb_has_silent_nvtx(library)) {
        memcpy(names->text + names->size, name, size);
        names->size += size;
        names->text[names->size++] = '\n';
    }
    return 0;
}

static void sb_find_early_users(sb_names *names) {
    names->size = 0;
    dl_iterate_phdr(sb_add_early_user, names);
}
