"""What the two protocols that are served over HTTP share: REST and JMAP."""
