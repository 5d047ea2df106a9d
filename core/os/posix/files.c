#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"

mw_folder *mw_folder_open(const char *path) {
    return (mw_folder *)opendir(path);
}

const char *mw_folder_next(mw_folder *folder, mw_file_kind *kind) {
    const struct dirent *entry = readdir((DIR *)folder);
    if (!entry) return NULL;
    struct stat info;
    if (fstatat(dirfd((DIR *)folder), entry->d_name, &info, 0) != 0) info.st_mode = 0;
    *kind = S_ISDIR(info.st_mode) ? MW_FILE_FOLDER : S_ISREG(info.st_mode) ? MW_FILE_REGULAR : MW_FILE_OTHER;
    return entry->d_name;
}

void mw_folder_close(mw_folder *folder) {
    if (folder) closedir((DIR *)folder);
}

bool mw_folder_make(const char *path) {
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

bool mw_file_stat(const char *path, int64_t *size, double *modified_s) {
    struct stat info;
    if (stat(path, &info) != 0) return false;
    *size = info.st_size;
    *modified_s = (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec / MW_NS_PER_S;
    return true;
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * MW_NS_PER_S + (uint64_t)time.tv_nsec);
}

/* A file's times come from a clock that steps every 10 ms at worst, or every 2 s if it has no fractions. */
bool mw_file_stamp(const char *path, mw_file_identity *stamp) {
    struct stat info;
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || stat(path, &info) != 0) return false;
    *stamp = (mw_file_identity){(int64_t)info.st_dev, (int64_t)info.st_ino, info.st_size, nanoseconds(info.st_mtim),
                                nanoseconds(info.st_ctim)};
    int64_t step_ns = (int64_t)((info.st_ctim.tv_nsec ? 20 : 2020) * MW_NS_PER_MS);
    errno = EAGAIN;
    return stamp->changed_ns < nanoseconds(now) - step_ns;
}

bool mw_file_has_writer(const char *path) {
    (void)path;
    return false;
}

bool mw_file_touch(const char *path) {
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

bool mw_file_truncate(const char *path, int64_t size) {
    return truncate(path, (off_t)size) == 0;
}

bool mw_file_sync(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0) close(descriptor);
    errno = failure;
    return !failure || failure == EINVAL; /* some file systems cannot sync a folder */
}

bool mw_disk_free_bytes(const char *path, int64_t *bytes) {
    struct statvfs info;
    if (statvfs(path, &info) != 0) return false;
    *bytes = (int64_t)info.f_bavail * (int64_t)info.f_frsize;

    struct rlimit limit;
    struct stat file;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur > INT64_MAX || stat(path, &file) != 0) return true;
    int64_t allowed = (int64_t)limit.rlim_cur - file.st_size;
    if (allowed < *bytes) *bytes = allowed > 0 ? allowed : 0;
    return true;
}
