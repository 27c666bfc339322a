dnl Strict warnings for the product's source; --enable-werror makes them errors.
AC_DEFUN([TAILRACE_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  WARNING_CFLAGS="-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla"
  WARNING_CFLAGS="$WARNING_CFLAGS -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings"
  AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
  AC_SUBST([WARNING_CFLAGS])
])

dnl Oracle's libmysqlclient or MariaDB Connector/C. MYSQL_CFLAGS and MYSQL_LIBS choose one.
AC_DEFUN([TAILRACE_MYSQL_CLIENT], [
  PKG_CHECK_MODULES([MYSQL], [mysqlclient], [], [PKG_CHECK_MODULES([MYSQL], [libmariadb])])
  dnl Their headers do not pass our warnings.
  MYSQL_CFLAGS=$(echo " $MYSQL_CFLAGS" | sed 's/ -I/ -isystem /g')
])

dnl The Kafka output, unless --without-kafka is given.
AC_DEFUN([TAILRACE_KAFKA], [
  AC_ARG_WITH([kafka],
    [AS_HELP_STRING([--without-kafka], [leave out the Kafka output, and so librdkafka])])
  AS_IF([test "$with_kafka" != no],
    [PKG_CHECK_MODULES([KAFKA], [rdkafka >= 1.6], [AC_DEFINE([WITH_KAFKA])],
      [AC_MSG_ERROR([librdkafka is missing; install it, or give --without-kafka])])])
  AM_CONDITIONAL([WITH_KAFKA], [test "$with_kafka" != no])
])
