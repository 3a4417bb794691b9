"""Line-level provenance: `git blame` says who, prov says why."""
