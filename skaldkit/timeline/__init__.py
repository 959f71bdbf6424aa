"""The Edit itself: its clips, sentences and sounds, saving it, and its storyboard."""
