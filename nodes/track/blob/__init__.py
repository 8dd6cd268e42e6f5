"""Follow a blob of a mask: `tracker.BlobTracker`, and the teaching filter `centroid.CentroidTracker`."""
