/* Where plugins are sought, which are refused, and which device is the default. */
#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHOLE_FILE (1 << 30)
#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

/* A fresh one for each test, and its working directory. */
static char folder[64];

static int enter_folder(void **state)
{
    (void)state;
    probe = load_probe(PROBE_FILE);
    snprintf(folder, sizeof folder, "/tmp/gemmrt-loader-XXXXXX");
    unsetenv("GEMMRT_PLUGIN_PATH");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts;
    (void)kind;
    (void)place;
    return remove(path);
}

static int leave_folder(void **state)
{
    return close_probe(state) || chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static const char *absolute(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void copy_file(const char *from, const char *to, size_t bytes)
{
    int source = open(from, O_RDONLY);
    int target = open(to, O_WRONLY | O_CREAT, 0755);
    assert_true(sendfile(target, source, NULL, bytes) > 0);
    close(source);
    close(target);
}

static struct probe *add_plugin(const char *file, const char *name, int32_t priority)
{
    copy_file(PROBE_FILE, file, WHOLE_FILE);
    struct probe *added = load_probe(absolute(file));
    added->table.name = name;
    added->table.priority = priority;
    return added;
}

static gemmrt_plugin_info plugin_at(int32_t index)
{
    gemmrt_plugin_info info = {.size = sizeof info};
    assert_ok(gemmrt_describe_plugin(runtime, index, &info));
    return info;
}

static void assert_rejected(int32_t index, const char *reason)
{
    gemmrt_plugin_info info = plugin_at(index);
    if (info.state != GEMMRT_PLUGIN_REJECTED || !strstr(info.reason, reason)) {
        fail_msg("wanted \"%s\", but %s has \"%s\"", reason, info.path, info.reason);
    }
}

static void assert_path_rejected(const char *path, const char *reason)
{
    assert_ok(create_runtime(path));
    assert_int_equal(gemmrt_plugin_count(runtime), 1);
    assert_rejected(0, reason);
}

static void assert_default_device(const char *id)
{
    gemmrt_device_info info = {.size = sizeof info};
    assert_ok(gemmrt_describe_device(runtime, NULL, &info));
    assert_string_equal(info.id, id);
}

TEST(the_working_directory_is_never_searched)
{
    add_plugin("here.so", "here", 1);
    assert_ok(create_runtime(":.:here.so:./here.so"));
    assert_int_equal(gemmrt_plugin_count(runtime), 4);
    assert_rejected(0, "empty");
    for (int32_t i = 1; i < 4; i++) {
        assert_rejected(i, "relative");
    }
    assert_fails(gemmrt_get_device(runtime, NULL, &device), GEMMRT_UNAVAILABLE,
                 "'./here.so' was rejected");
}

TEST(world_writable_files_and_folders_are_refused)
{
    assert_int_equal(mkdir("open", 0700), 0);
    add_plugin("open/inner.so", "inner", 1);
    add_plugin("outer.so", "outer", 1);
    assert_int_equal(chmod("open", 01777), 0);
    assert_int_equal(symlink("open/inner.so", "inward.so"), 0);
    assert_int_equal(symlink("../outer.so", "open/outward.so"), 0);
    assert_path_rejected(absolute("open"), "world-writable");
    assert_path_rejected(absolute("open/inner.so"), "open is world-writable");
    assert_path_rejected(absolute("inward.so"), "open is world-writable");
    assert_path_rejected(absolute("open/outward.so"), "open is world-writable");
    assert_int_equal(chmod("outer.so", 0757), 0);
    assert_path_rejected(absolute("outer.so"), "outer.so is world-writable");
}

TEST(damaged_files_do_not_stop_the_others)
{
    copy_file(PROBE_FILE, "a_cut.so", 5000);
    copy_file(PROBE_FILE, "b_short.so", 3);
    assert_int_equal(mkfifo("c_pipe.so", 0600), 0);
    assert_int_equal(symlink("nowhere", "d_dangling.so"), 0);
    add_plugin("e_good.so", "good", 1);
    add_plugin("f_twin.so", "good", 1);
    add_plugin("g_ignored.so.old", "ignored", 1);
    assert_ok(create_runtime(folder));
    assert_int_equal(gemmrt_plugin_count(runtime), 6);
    assert_string_equal(plugin_at(0).path, absolute("e_good.so"));
    assert_string_equal(plugin_at(1).name, "a_cut.so");
    assert_rejected(1, "truncated");
    assert_rejected(2, "not an ELF file");
    assert_rejected(3, "not a regular file");
    assert_rejected(4, "No such file");
    assert_rejected(5, "already loaded");
    assert_default_device("good:0");
}

TEST(faulty_tables_are_refused)
{
    probe->table.execute = NULL;
    assert_path_rejected(PROBE_FILE, "slot execute is NULL");
    probe->reset();
    probe->table.size -= sizeof(void *);
    assert_path_rejected(PROBE_FILE, "too short");
    probe->reset();
    probe->table.name = "Bad Name";
    assert_path_rejected(PROBE_FILE, "its name must be");
    probe->reset();
    probe->table.timer_destroy = (void (*)(gemmrt_plugin_timer *))free;
    assert_path_rejected(PROBE_FILE, "slot timer_create is NULL");
}

TEST(the_option_wins_over_the_environment_and_that_over_the_default)
{
    assert_ok(create_runtime(NULL));
    assert_non_null(strstr(plugin_at(0).path, "/gemmrt"));
    setenv("GEMMRT_PLUGIN_PATH", PROBE_FILE, 1);
    assert_ok(create_runtime(NULL));
    assert_default_device("probe:0");
    assert_path_rejected(folder, "no *.so file");
}

TEST(drivers_start_only_when_asked)
{
    struct probe *low = add_plugin("a.so", "low", 10);
    struct probe *high = add_plugin("b.so", "high", 100);
    assert_ok(create_runtime(folder));
    assert_int_equal(gemmrt_plugin_count(runtime), 2);
    assert_int_equal(low->driver_starts + high->driver_starts, 0);
    assert_default_device("high:0");
    assert_default_device("high:0");
    assert_int_equal(high->driver_starts, 1);
    assert_int_equal(low->driver_starts + high->open_devices, 0);
}

TEST(the_default_is_the_best_real_device)
{
    add_plugin("a.so", "low", 10)->device_count = 2;
    add_plugin("b.so", "middle", 50);
    add_plugin("c.so", "absent", 100)->device_count = 0;
    add_plugin("d.so", "simulated", 100)->device_flags = GEMMRT_DEVICE_SIMULATED;
    assert_ok(create_runtime(folder));
    assert_default_device("middle:0");
    assert_int_equal(plugin_at(0).state, GEMMRT_PLUGIN_NO_DEVICE);
    assert_string_equal(plugin_at(0).reason, "no driver?[2J here");
    assert_fails(gemmrt_get_device(runtime, "absent", &device), GEMMRT_UNAVAILABLE, "no driver");

    setenv("GEMMRT_DEVICE", "low:1", 1);
    assert_default_device("low:1");
    setenv("GEMMRT_DEVICE", "simulated", 1);
    assert_default_device("simulated:0");
    setenv("GEMMRT_DEVICE", "lo", 1);
    assert_fails(gemmrt_get_device(runtime, NULL, &device), GEMMRT_UNAVAILABLE, "GEMMRT_DEVICE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_working_directory_is_never_searched),
        IN_FOLDER(world_writable_files_and_folders_are_refused),
        IN_FOLDER(damaged_files_do_not_stop_the_others),
        IN_FOLDER(faulty_tables_are_refused),
        IN_FOLDER(the_option_wins_over_the_environment_and_that_over_the_default),
        IN_FOLDER(drivers_start_only_when_asked),
        IN_FOLDER(the_default_is_the_best_real_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
