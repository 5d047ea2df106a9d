/* What a node needs of the file system beyond ISO C. A function that returns false leaves the cause in errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { MW_FILE_REGULAR, MW_FILE_FOLDER, MW_FILE_OTHER } mw_file_kind;

typedef struct mw_folder mw_folder;

/* Returns NULL on failure. */
mw_folder *mw_folder_open(const char *path);
/* Returns the next entry's name, which is valid until the next call, or NULL at the end. Links are followed. */
const char *mw_folder_next(mw_folder *folder, mw_file_kind *kind);
/* NULL is ignored. */
void mw_folder_close(mw_folder *folder);
/* Makes a folder that only this user can read. It is no failure if the path exists. */
bool mw_folder_make(const char *path);

/* `modified_s` is in seconds since 1970. */
bool mw_file_stat(const char *path, int64_t *size, double *modified_s);
/* A file's identity and times. It changes with every write, even one that keeps the size and puts the mtime back. */
typedef struct {
    int64_t device, inode, size, modified_ns, changed_ns;
} mw_file_identity;
/* Also fails, with EAGAIN, if the file changed so lately that another write could still get the same times. */
bool mw_file_stamp(const char *path, mw_file_identity *stamp);
/* Whether some program has the file open for writing. Only Windows tells that; elsewhere this is false. */
bool mw_file_has_writer(const char *path);
/* Sets the time of the last modification to now. */
bool mw_file_touch(const char *path);
/* Cuts a file down to this size. */
bool mw_file_truncate(const char *path, int64_t size);
/* Waits until a file, or a folder's list of names, is on the disk. */
bool mw_file_sync(const char *path);
/* Finds how much a file can still grow: the room on its disk, within the limit on the size of this process's files. */
bool mw_disk_free_bytes(const char *path, int64_t *bytes);
