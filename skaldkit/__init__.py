"""skaldkit"""
