"""The kinds of evidence, one module each, behind the interface of `cue.Cue`."""
