"""Pushing live video to an RTSP, RTMP or SRT server."""
