# mailstore teaches the filter here. Both passwords are set, since the default one is known.
bind_socket = "172.30.0.32:11334";
password = "{= env.PASSWORD =}";
enable_password = "{= env.PASSWORD =}";
