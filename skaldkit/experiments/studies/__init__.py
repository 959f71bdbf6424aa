"""Rating studies: designing one, collecting its answers, cleaning and analysing them."""
