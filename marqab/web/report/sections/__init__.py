"""Each function here gives the blocks of one section; `compose` lists them."""
