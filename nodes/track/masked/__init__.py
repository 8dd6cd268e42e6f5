"""Many objects in a mask: choosing its blobs, and splitting those of objects that touch."""
