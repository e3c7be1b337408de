"""Files as streams of bytes, through directories, archives and compression."""
