"""What the servers do by themselves: filters, vacation replies, snoozes and scheduled sends."""
