AC_INIT([tailrace], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_RANLIB
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG

TAILRACE_WARNINGS
AC_ARG_ENABLE([fault-points],
  [AS_HELP_STRING([--enable-fault-points], [let TAILRACE_FAULTS inject faults; for tests only])])
AS_IF([test "$enable_fault_points" = yes], [AC_DEFINE([FAULT_POINTS])])
TAILRACE_MYSQL_CLIENT
PKG_CHECK_MODULES([MSGPACK], [msgpack-c], [], [PKG_CHECK_MODULES([MSGPACK], [msgpack])])
PKG_CHECK_MODULES([DEPS], [libpq >= 14 libconfig libzstd libdeflate libxxhash jansson dnl
  libcrypto libmicrohttpd libcurl libsystemd sqlite3])
TAILRACE_KAFKA
AC_SEARCH_LIBS([u8_tolower], [unistring], [], [AC_MSG_ERROR([libunistring is missing])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
