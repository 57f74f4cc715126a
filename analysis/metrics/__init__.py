"""Reference-based text metrics. All range from 0 to 100, except CIDEr, whose maximum is 1,000.

Each metric scores all inputs at once, so that a text is tokenized once however many systems and
references share it. The tests hold each one equal to its reference library.
"""
