"""This module grows a journal's file without taking the job's room or drawing a signal.

The file is opened for each step, because a program may close descriptors that it does not know.
tools/trace/_journal/room.py has the same reserve and share, to refuse a ring beforehand.
"""

from libc cimport errno
from libc.stdint cimport UINT64_MAX
from libc.stdio cimport snprintf
from libc.string cimport strlen
from posix.fcntl cimport O_APPEND, O_CLOEXEC, O_CREAT, O_RDWR, O_WRONLY, open as open_file
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, madvise, mmap
from posix.stat cimport fstat, struct_stat
from posix.unistd cimport close, ftruncate, getpid, unlink, write

from ...platform.machine cimport load32, load64, now, store32, store64
from .records cimport AT_BOUND, AT_RESERVE, HEADER_PAGE, MAX_CHUNK


cdef extern from "<fcntl.h>" nogil:
    int posix_fallocate(int file, long offset, long size)


cdef extern from "<sys/vfs.h>" nogil:
    cdef struct FileSystem "statfs":
        long f_type, f_frsize
        uint64_t f_blocks, f_bavail

    int statfs(const char *path, FileSystem *found)


cdef extern from * nogil:
    """
    #include <errno.h>
    #include <linux/fs.h>
    #include <signal.h>
    #include <sys/ioctl.h>

    typedef struct { sigset_t mask, pending; } sb_held_signals;

    static void sb_hold_signals(sb_held_signals *held) {
        sigset_t both;
        sigemptyset(&both);
        sigaddset(&both, SIGXFSZ);
        sigaddset(&both, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &both, &held->mask);
        sigpending(&held->pending);
    }

    static void sb_release_signals(const sb_held_signals *held, int error) {
        int number = error == EFBIG ? SIGXFSZ : error == EPIPE ? SIGPIPE : 0;
        struct timespec at_once = {0, 0};
        sigset_t one;
        if (number && !sigismember(&held->pending, number)) {
            sigemptyset(&one);
            sigaddset(&one, number);
            sigtimedwait(&one, NULL, &at_once);
        }
        pthread_sigmask(SIG_SETMASK, &held->mask, NULL);
    }

    static void sb_ask_for_writes_in_place(int file) {
        int flags;
        if (ioctl(file, FS_IOC_GETFLAGS, &flags) != 0) return;
        flags = (flags | FS_NOCOW_FL) & ~FS_COMPR_FL;
        ioctl(file, FS_IOC_SETFLAGS, &flags);
    }

    static long sb_touch(void *at) {
        int no_change = FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0);
        return syscall(SYS_futex, at, FUTEX_WAKE_OP_PRIVATE, 0, NULL, at, no_change);
    }
    """
    ctypedef struct HeldSignals "sb_held_signals":
        pass

    # The kernel sends SIGXFSZ or SIGPIPE to the thread whose write fails. Between these two calls
    # it stays pending, and the second discards it, so the program's handling never sees it.
    void hold_signals "sb_hold_signals"(HeldSignals *held)
    void release_signals "sb_release_signals"(const HeldSignals *held, int error)
    # On btrfs this turns off copy-on-write for an empty file. Other file systems refuse it.
    void ask_for_writes_in_place "sb_ask_for_writes_in_place"(int descriptor)
    # Has the kernel write a word's own value to it, which gives EFAULT in place of a SIGBUS.
    long touch "sb_touch"(void *word)


cdef enum:
    POPULATE_WRITE = 23  # for madvise; kernels before 5.14 refuse it
    MIN_PAGE = 4096
    MAX_RESERVE = 256 << 20  # or a quarter of the file system, if that is less
    BOUND_CHUNKS = 32768  # 16 GiB, for all the processes of a recording with no ring
    # Of the room beyond the reserve, a recording takes one part in so many. Writing its trace as
    # JSON takes some five times as much again.
    SHARE = 8
    RING_SHARE = 2
    CHECKED_NS = 10_000_000  # how long pages are trusted where the file system reserves nothing

    # These overwrite an allocated block in place. Others, such as btrfs, ZFS, NFS and whatever is
    # under an overlay, may need a new block whenever a clean page is written to.
    EXT4 = 0xEF53
    XFS = 0x58465342
    TMPFS = 0x01021994


cdef struct Room:
    uint64_t free, reserve
    bint writes_in_place


cdef Room room_in(const char *folder) noexcept nogil:
    """Return the room on that file system. One that gives no size counts as ample."""
    cdef FileSystem found
    if statfs(folder, &found) != 0:
        return Room(UINT64_MAX // 2, 0, False)
    cdef bint in_place = found.f_type in (EXT4, XFS, TMPFS)
    if found.f_blocks == 0:
        return Room(UINT64_MAX // 2, 0, in_place)
    cdef uint64_t reserve = min(found.f_blocks * found.f_frsize // 4, <uint64_t>MAX_RESERVE)
    return Room(found.f_bavail * found.f_frsize, reserve, in_place)


cdef bint is_within_share(Room room, uint64_t taken, uint64_t more, int share) noexcept nogil:
    return (taken + more) * share + room.reserve <= room.free + taken


cdef int write_quietly(int descriptor, const char *text) noexcept nogil:
    cdef HeldSignals held
    hold_signals(&held)
    cdef int error = errno.errno if write(descriptor, text, strlen(text)) < 0 else 0
    release_signals(&held, error)
    return error


cdef void say(const char *text) noexcept nogil:
    write_quietly(2, text)


cdef int take_from_budget(const File *file, Purpose purpose) noexcept nogil:
    """Count one more chunk for the run, unless that is past its bound or its share of the disk.

    The file `budget` has a byte for each chunk. Appending needs no lock, which a stopped process
    could keep, so processes that ask at the same moment can each pass the limit by one chunk.
    """
    cdef char path[MAX_PATH + 16]
    cdef struct_stat status
    cdef int error
    snprintf(path, sizeof(path), "%s/budget", file.folder)
    cdef int budget = open_file(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0o600)
    if budget < 0:
        return errno.errno
    cdef uint64_t taken = status.st_size if fstat(budget, &status) == 0 else 0
    cdef uint64_t more = 1 + (64 if purpose == FOR_LATER else 0)
    if taken + more > BOUND_CHUNKS:
        error = AT_BOUND
    elif not is_within_share(room_in(file.folder), taken * MAX_CHUNK, more * MAX_CHUNK, SHARE):
        error = AT_RESERVE
    else:
        error = write_quietly(budget, ".")
    close(budget)
    return error


cdef int allocate(File *file, int descriptor, uint64_t end) noexcept nogil:
    """Lengthen the file and leave no hole, since a store to a hole on a full disk is a SIGBUS."""
    cdef HeldSignals held
    cdef struct_stat status
    cdef int error = errno.EINTR
    hold_signals(&held)
    while error == errno.EINTR:
        error = posix_fallocate(descriptor, file.size, end - file.size)
    if error:
        ftruncate(descriptor, file.size)  # some of the blocks may have been taken
    release_signals(&held, error)
    if error:
        return error
    if fstat(descriptor, &status) != 0 or <uint64_t>status.st_blocks * 512 < end:
        store32(&file.is_reserved, False)
    file.size = end
    return 0


cdef int extend(File *file, int flags, uint64_t end, uint64_t start, size_t mapped_size,
                char **mapped) noexcept nogil:
    cdef char path[MAX_PATH + 16]
    snprintf(path, sizeof(path), "%s.journal", file.stem)
    cdef int descriptor = open_file(path, O_RDWR | O_CLOEXEC | flags, 0o600)
    if descriptor < 0:
        return errno.errno
    if flags & O_CREAT and not file.is_reserved:
        ask_for_writes_in_place(descriptor)
    cdef int error = allocate(file, descriptor, end)
    if not error and mapped != NULL:
        mapped[0] = <char *>mmap(
            NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, start)
        if mapped[0] == MAP_FAILED:
            error, mapped[0] = errno.errno, NULL
    close(descriptor)
    if error and flags & O_CREAT:
        unlink(path)
    return error


cdef void name_file(File *file, const char *folder) noexcept nogil:
    file.folder = folder
    snprintf(file.stem, MAX_PATH, "%s/%d-%llu", folder, getpid(), <unsigned long long>now())


cdef int create_file(File *file, size_t mapped_size, char **mapped) noexcept nogil:
    """Make the header's page. It may come out of the reserve, since it counts what is lost."""
    file.size = 0
    store32(&file.is_reserved, room_in(file.folder).writes_in_place)
    return extend(file, O_CREAT, HEADER_PAGE, 0, mapped_size, mapped)


cdef int grow_file(File *file, uint64_t start, size_t size, Purpose purpose,
                   char **mapped) noexcept nogil:
    """Lengthen the file to hold that part, and map it unless `mapped` is NULL.

    One thread may do so at a time.
    """
    cdef int error = 0
    if purpose != FOR_RING:
        error = take_from_budget(file, purpose)
    elif not is_within_share(room_in(file.folder), file.size, start + size - file.size, RING_SHARE):
        error = AT_RESERVE
    return error or extend(file, 0, start + size, start, size, mapped)


cdef void prefault(void *start, size_t size) noexcept nogil:
    madvise(start, size, POPULATE_WRITE)


cdef bint make_writable(char *start, size_t size) noexcept nogil:
    cdef size_t page
    if madvise(start, size, POPULATE_WRITE) == 0:
        return True
    for page in range(size // MIN_PAGE):  # on an older kernel, or where a page holds several chunks
        if touch(start + page * MIN_PAGE) < 0 and errno.errno == errno.EFAULT:
            return False
    return True


cdef int check_pages(File *file, void *start, size_t size, uint64_t *until_ns) noexcept nogil:
    """Check that those mapped pages can be stored to, and set until when that may be assumed.

    Where the file system reserves nothing, a page that it has written back needs room again at the
    next store. So the pages are made writable by a call that can fail without a signal. They could
    be written back just afterwards, so they are also left alone while the disk is nearly full.
    """
    cdef Room room
    if load32(&file.is_reserved):
        until_ns[0] = UINT64_MAX
        return 0
    cdef uint64_t began = now()
    until_ns[0] = 0
    if began > load64(&file.has_room_until_ns):
        room = room_in(file.folder)
        if room.free < room.reserve // 4:
            return errno.ENOSPC
        # Asking a file server is slow, so this takes at most a hundredth of the time.
        store64(&file.has_room_until_ns, began + 100 * (now() - began))
    if not make_writable(<char *>start, size):
        return errno.ENOSPC
    until_ns[0] = began + CHECKED_NS
    return 0
