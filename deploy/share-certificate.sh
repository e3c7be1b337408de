#!/bin/sh
# Keeps a copy of Caddy's certificate for one host, with its key, where mailstore can read it.
# Caddy's own directory is closed to others, and holds keys that are none of mailstore's business.
#
#   share-certificate.sh CADDY_DIRECTORY HOST TARGET OWNER [UNTIL_THEN]
#
# UNTIL_THEN is a key and certificate with which mailstore can start before Caddy has any.
set -eu
caddy=$1 host=$2 target=$3 owner=$4 until_then=${5:-}
umask 077
trap 'exit 0' TERM

share() { # FILE…: the target changes at one stroke, and only if they differ from it
    cat "$@" | cmp -s - "$target" && return
    cat "$@" >"$target.new"
    chown "$owner" "$target.new"
    mv "$target.new" "$target"
}

while :; do
    # Caddy has a directory for each authority, and may change between them.
    newest=$(ls -t "$caddy"/certificates/*/"$host/$host.crt" 2>/dev/null | head -n 1)
    if [ -s "$newest" ] && [ -s "${newest%.crt}.key" ]; then
        share "${newest%.crt}.key" "$newest"
    elif [ -n "$until_then" ] && [ ! -s "$target" ]; then
        share "$until_then"
    fi
    sleep "${PAUSE:-10}" &
    wait $!
done
