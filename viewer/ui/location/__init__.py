"""Open Location: browses folders on servers and on disk, and remembers them."""
