"""Place addresses without a network, from street lines, address points and located incidents."""
