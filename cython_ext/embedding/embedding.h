/* libswitchboard.so: a Python of our own, for a process that has none that we can use. */
#ifndef SB_EMBEDDING_H
#define SB_EMBEDDING_H

#define EXPORTED __attribute__((visibility("default")))

/* What stands for "Py" in the names of the private Python's symbols. Both have the same GNU hash,
 * so a library's hash table stays right. */
#define PRIVATE "QX"

/* Keeps the cause of a failure. It returns NULL. */
void *fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The interpreter of the installation that `package` is in, and its shared library. Or NULL. */
char *find_python(const char *package);
char *find_libpython(const char *python);

/* A handle as from dlopen, or NULL. */
void *load_private_libpython(const char *path);

#endif
