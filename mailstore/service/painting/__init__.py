"""Drawing images and PDFs anew, so that no browser has to open a stranger's file."""
