# shellcheck shell=bash
# The part of ./dev that builds the Debian package, and tests it.

# Leaves build/tailrace_VERSION_ARCH.deb, built from the tarball.
build_deb() {
    local tree=build/deb/tailrace version
    rm -rf build/deb build/tailrace_*.deb
    unpack_tarball "$tree" && cp -r "$tree/etc/debian" "$tree" || return
    version=$("$tree/configure" --version | sed -n '1s/.* //p')
    printf 'tailrace (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' \
        "$version" "$version" "$(sed -n 's/^Maintainer: //p' etc/debian/control)" \
        "$(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})" >"$tree/debian/changelog"
    if ! (cd "$tree" && DEB_BUILD_OPTIONS="nocheck ${DEB_BUILD_OPTIONS-}" \
        dpkg-buildpackage --build=binary --no-sign --jobs="$JOBS") >build/deb/log 2>&1; then
        tail -n 40 build/deb/log >&2
        return 1
    fi
    cp build/deb/tailrace_*.deb build/
}

# package_tests ROOT runs the tests of an installed tree.
package_tests() {
    end_to_end 'The package' tests/e2e/test_package.py --binary="$1/usr/bin/tailrace" -n 0
}

unpacked_package() {
    DEB_BUILD_OPTIONS=${marks:+noopt} step 'Debian package' build_deb || return 0
    rm build/tailrace_*.deb # It may not be optimised, so nobody should install it.
    dpkg-deb -x build/deb/tailrace_*.deb build/deb/unpacked
    package_tests build/deb/unpacked
}

check_installed() {
    getent passwd tailrace && [[ $(stat -c '%U %G %a' /etc/tailrace) == 'root tailrace 2750' ]]
}

check_purged() {
    as_root dpkg --purge tailrace && [[ ! -e /usr/bin/tailrace && ! -e /etc/tailrace ]]
}

# The one test that changes the machine: it leaves the user that the package makes.
installed_package() {
    if installed tailrace || [[ -e /etc/tailrace ]]; then
        die 'tailrace is installed or has settings on this machine, and this test would purge it'
    fi
    configure_release
    step 'make distcheck' make_in release distcheck || true
    step 'Debian package' build_deb || return 0
    if step 'Installing it' as_root dpkg -i build/tailrace_*.deb; then
        step 'Its user and folder' check_installed || true
        package_tests ''
    fi
    step 'Purging it' check_purged || true
}
