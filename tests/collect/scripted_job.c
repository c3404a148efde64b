/*
 * One rank of a made-up job, which follows the words of its standard input and prints how each call
 * ran. Ranks do not wait for each other, so their timing is as loose as it can be.
 *
 *     rBYTES  an all-reduce            tBYTES  the same on another thread
 *     gBYTES  an all-gather            sBYTES  a simulated all-reduce
 *     cID     go on with a new communicator
 *     .       end a step               o       end an optimizer's step
 *     a       print the arm            A       the same on another thread
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/collect/standin/standin.h"

static struct comm *comm;
static uint64_t argument;

static void *collector(const char *function)
{
    const char *path = getenv("STEPDIFF_LIBRARY");
    return path ? dlsym(dlopen(path, RTLD_NOW), function) : NULL;
}

static void mark(const char *function)
{
    void (*call)(int64_t) = (void (*)(int64_t))collector(function);
    if (call)
        call(-1);
}

static void print_choice(void)
{
    struct tuned tuned = nccl_last_choice();
    printf("%s/%s/%d/%zu\n", tuned.algorithm, tuned.protocol, tuned.channels, tuned.chunk_bytes);
}

static void *reduce(void *unused)
{
    nccl_all_reduce(comm, argument);
    print_choice();
    return unused;
}

static void *print_arm(void *unused)
{
    const char *(*arm)(void) = (const char *(*)(void))collector("stepdiff_arm");
    puts(arm ? arm() : "control");
    return unused;
}

static void on_other_thread(void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_join(thread, NULL);
}

static void obey(char letter, int rank, int ranks)
{
    if (letter == 'c' && comm)
        nccl_destroy(comm);
    if (letter == 'c')
        comm = nccl_init(argument, ranks, rank);
    if (letter == 'g') {
        nccl_all_gather(comm, argument, false);
        print_choice();
    }
    if (letter == 'r')
        reduce(NULL);
    if (letter == 's')
        nccl_simulate_all_reduce(comm, argument);
    if (letter == 'a')
        print_arm(NULL);
    if (letter == 't' || letter == 'A')
        on_other_thread(letter == 't' ? reduce : print_arm);
    if (letter == '.' || letter == 'o')
        mark(letter == '.' ? "stepdiff_step" : "stepdiff_optimizer_step");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (char word[32]; scanf("%31s", word) == 1;) {
        argument = strtoull(word + 1, NULL, 10);
        obey(*word, (int)strtol(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10));
    }
    if (comm)
        nccl_destroy(comm);
    return 0;
}
