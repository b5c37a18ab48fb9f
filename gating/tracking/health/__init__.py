"""The faults that the assigned residuals cannot show, since the tracker chose them."""
