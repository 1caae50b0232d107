"""Cases: how they follow from reports, and what vets do to follow them up."""
