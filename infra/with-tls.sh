#!/bin/sh
# Runs a command whose Dask connections need the certificate in a folder: with-tls.sh FOLDER COMMAND...
# The first call makes it. See docs/orchestration.md.
set -eu

[ $# -ge 2 ] || { echo "usage: $0 FOLDER COMMAND..." >&2; exit 2; }
mkdir -p -m 700 "$1"
pem=$(realpath "$1")/dask.pem
shift

if [ ! -e "$pem" ]; then
    new=$(mktemp "$pem.XXXXXX")
    # It draws its progress on stderr, so that is shown only if it fails.
    if ! said=$(openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=stretto -keyout - 2>&1 >"$new"); then
        rm "$new"
        echo "$0: openssl could not make $pem: $said" >&2
        exit 1
    fi
    # Of several that start together, the first to link it wins.
    ln "$new" "$pem" 2>/dev/null || true
    rm "$new"
fi

exec env DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_DISTRIBUTED__COMM__DEFAULT_SCHEME=tls \
    DASK_DISTRIBUTED__COMM__TLS__CA_FILE="$pem" DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT="$pem" \
    DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT="$pem" DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT="$pem" "$@"
