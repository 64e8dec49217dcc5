/* Locks for short looks into shared tables. They belong to the process, so that a child of fork
 * never inherits one that another thread holds. Hold one at a time, and call no plugin under it. */
#ifndef GEMMRT_CORE_LOCKS_H
#define GEMMRT_CORE_LOCKS_H

#include <stddef.h>

/* Equal keys give the same lock; different keys seldom do. */
void lock_table(size_t key);
void unlock_table(size_t key);

#endif
