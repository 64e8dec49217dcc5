#include "locks.h"

#include <pthread.h>
#include <stdalign.h>

#define LOCK_COUNT 16
#define CACHE_LINE 64

static struct {
    alignas(CACHE_LINE) pthread_mutex_t mutex;
} locks[LOCK_COUNT];

void lock_table(size_t key)
{
    pthread_mutex_lock(&locks[key % LOCK_COUNT].mutex);
}

void unlock_table(size_t key)
{
    pthread_mutex_unlock(&locks[key % LOCK_COUNT].mutex);
}

static void lock_all(void)
{
    for (size_t key = 0; key < LOCK_COUNT; key++) {
        lock_table(key);
    }
}

static void unlock_all(void)
{
    for (size_t key = 0; key < LOCK_COUNT; key++) {
        unlock_table(key);
    }
}

__attribute__((constructor)) static void prepare_locks(void)
{
    for (size_t key = 0; key < LOCK_COUNT; key++) {
        pthread_mutex_init(&locks[key].mutex, NULL);
    }
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
