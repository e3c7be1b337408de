"""From a tree to closures, which are all that is left to call for each message.

Whatever is constant is checked and prepared here. A string that holds a variable gets the same
check when the script runs.
"""
