# The milter that Postfix talks to. It scans by itself, so the normal worker is off.
# Whoever reaches it can have mail signed, so it is in a volume that only Postfix shares.
bind_socket = "/var/lib/milter/socket mode=0666";
count = 2;
upstream "local" {
  default = yes;
  self_scan = yes;
}
