/* The peer of the `cuda` source: a CUPTI callback that does nothing. */
void bare(void *user, int domain, unsigned id, const void *data) {}
