#!/usr/bin/env bash
# Makes the passwords, certificates and DKIM key that compose.yaml needs, and prints DNS records.
# What a first run made, a later one leaves alone.
set -euo pipefail
cd "$(dirname "$0")"

name='^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z0-9-]+$'
if [[ $# != 2 || ! $1 =~ $name || ! $2 =~ $name ]]; then
    echo "Give the domain and this host's name, in lower case: $0 example.com mail.example.com" >&2
    exit 2
fi
domain=$1 host=$2 dkim_key=secrets/dkim/$1.key

new_key() { # FILE BITS
    openssl genpkey -quiet -algorithm RSA -pkeyopt "rsa_keygen_bits:$2" -out "$1"
}

new_certificate() { # NAME SUBJECT_ALT_NAMES: the key and its chain, in one file
    new_key "secrets/$1.pem" 2048
    local certificate
    certificate=$(openssl req -x509 -key "secrets/$1.pem" -CA secrets/ca.pem -CAkey secrets/ca.key \
        -days 3650 -subj "/CN=$1" -addext "subjectAltName=$2" \
        -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth)
    cat - secrets/ca.pem <<<"$certificate" >>"secrets/$1.pem"
}

new_secrets() {
    umask 077
    mkdir -p secrets
    new_key secrets/ca.key 3072
    openssl req -x509 -key secrets/ca.key -days 3650 -subj "/CN=mailstore internal CA" \
        -addext keyUsage=critical,keyCertSign -out secrets/ca.pem
    new_certificate cassandra IP:172.30.1.11,IP:172.30.1.12,IP:172.30.1.13
    new_certificate postfix "DNS:$host,IP:172.30.0.25"
    local cache_password
    cache_password=$(openssl rand -hex 24)
    echo "requirepass $cache_password" >secrets/valkey.conf
    # Each container reads these as a user of its own. On the host, the directory guards them.
    chmod 644 secrets/{ca.pem,cassandra.pem,valkey.conf}

    cat >.env <<END
COMPOSE_PROJECT_NAME=mailstore
MAIL_DOMAIN=$domain
MAIL_HOST=$host
# 0.0.0.0 opens the ports 25, 80, 443, 465, 587, 993 and 4190 to the world.
LISTEN_ADDRESS=127.0.0.1
SUPERUSER_PASSWORD=$(openssl rand -hex 24)
STORE_PASSWORD=$(openssl rand -hex 24)
CACHE_PASSWORD=$cache_password
END
}

# The nodes trust this one certificate and not the authority, which has also certified Postfix.
new_internode_key() {
    umask 077
    new_key secrets/internode.new 2048
    openssl req -x509 -key secrets/internode.new -days 3650 -subj /CN=internode \
        -out secrets/internode.crt
    cat secrets/internode.crt >>secrets/internode.new
    chmod 644 secrets/internode.{crt,new}
    mv secrets/internode.{new,pem}
}

# mailstore shows this to mail apps until Caddy has a certificate.
new_stand_in() {
    umask 077
    new_certificate mail-apps "DNS:$host"
}

# mailstore adds the keys of other domains to this directory, as a user of its own.
new_dkim_key() {
    mkdir -p secrets/dkim
    chmod 1777 secrets/dkim
    if [[ -e secrets/dkim.key ]]; then # the one key of an older deployment, which DNS has
        cp secrets/dkim.key "$dkim_key"
    else
        new_key "$dkim_key" 2048
    fi
    chmod 644 "$dkim_key"
}

if [[ -e .env ]]; then
    echo "Keeping .env and the secrets that there are." >&2
else
    new_secrets
fi
[[ -e secrets/internode.pem ]] || new_internode_key
[[ -e secrets/mail-apps.pem ]] || new_stand_in
[[ -e $dkim_key ]] || new_dkim_key
grep -q '^RSPAMD_PASSWORD=' .env || echo "RSPAMD_PASSWORD=$(openssl rand -hex 24)" >>.env

# As `mailstore domain dns` prints them. One string of a TXT record holds 255 characters at most.
key="v=DKIM1; k=rsa; p="$(openssl pkey -in "$dkim_key" -pubout -outform DER | openssl base64 -A)
cat <<END
$domain. MX 10 $host.
$domain. TXT "v=spf1 mx -all"
mailstore._domainkey.$domain. TXT "${key:0:255}" "${key:255}"
_dmarc.$domain. TXT "v=DMARC1; p=quarantine"
autoconfig.$domain. CNAME $host.
autodiscover.$domain. CNAME $host.
_imaps._tcp.$domain. SRV 0 1 993 $host.
_submissions._tcp.$domain. SRV 0 1 465 $host.
_submission._tcp.$domain. SRV 0 1 587 $host.
_sieve._tcp.$domain. SRV 0 1 4190 $host.
_jmap._tcp.$domain. SRV 0 1 443 $host.
END
