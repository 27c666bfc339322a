#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mysql/check/flavour.h"

static void builds_of_mysql_pass(void **state)
{
    assert_null(flavour_look_alike("8.4.2", "MySQL Community Server - GPL"));
    assert_null(flavour_look_alike("8.0.36-28", "Percona Server (GPL), Release 28"));
    assert_null(flavour_look_alike("8.0.31-google", "(Google)"));
    assert_null(flavour_look_alike("5.7.44-log", NULL));
    assert_null(flavour_look_alike("8.0.33-multidb", ""));
    assert_null(flavour_look_alike("10.11.6-MariaDB", "Debian 12"));
}

static void either_text_names_a_look_alike(void **state)
{
    assert_string_equal(flavour_look_alike("8.0.11-TiDB-v7.5.0", NULL), "TiDB");
    assert_string_equal(flavour_look_alike("8.0.30-vitess", ""), "Vitess");
    assert_string_equal(flavour_look_alike("5.7.25-OceanBase_CE-v4.2", ""), "OceanBase");
    assert_string_equal(flavour_look_alike("5.7.99", "Doris version 2.1"), "Apache Doris");
    assert_string_equal(flavour_look_alike("5.5.30", "(ProxySQL Admin Module)"), "ProxySQL");
}

static void a_product_wins_over_what_it_poses_as(void **state)
{
    assert_string_equal(flavour_look_alike("5.0.45-Xpand-6.1", "MariaDB"), "MariaDB Xpand");
    assert_string_equal(flavour_look_alike("8.0.31-Vitess", "PlanetScale"), "PlanetScale (Vitess)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_of_mysql_pass),
        cmocka_unit_test(either_text_names_a_look_alike),
        cmocka_unit_test(a_product_wins_over_what_it_poses_as),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
