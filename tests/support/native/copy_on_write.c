/* A library to preload, which makes a tmpfs pass for a file system that reserves nothing.
 *
 * As on ZFS, posix_fallocate only lengthens the file. With COPY_ON_WRITE set, it does allocate, but
 * statfs names btrfs, where a page needs room again once it has been written back; a test then
 * punches a hole to the same effect. With OLD_KERNEL set, there is no MADV_POPULATE_WRITE.
 * With UNSEEN_QUOTA set, statfs shows room that is not to be had, as it does under a quota.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int posix_fallocate64(int file, off64_t offset, off64_t size) {
    if (getenv("COPY_ON_WRITE")) return fallocate(file, 0, offset, size) ? errno : 0;
    return lseek(file, 0, SEEK_END) < offset + size && ftruncate(file, offset + size) ? errno : 0;
}

int statfs64(const char *path, struct statfs64 *found) {
    int status = syscall(SYS_statfs, path, found);
    if (status == 0 && getenv("COPY_ON_WRITE")) found->f_type = BTRFS_SUPER_MAGIC;
    if (status == 0 && getenv("UNSEEN_QUOTA")) found->f_bavail = found->f_blocks;
    return status;
}

int madvise(void *start, size_t size, int advice) {
    if (advice == 23 && getenv("OLD_KERNEL")) return errno = EINVAL, -1;
    return syscall(SYS_madvise, start, size, advice);
}
