"""From an Edit to a timeline for an editor, or to subtitles."""
