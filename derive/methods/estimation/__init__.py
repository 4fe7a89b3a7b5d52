"""The parts that the methods of estimation share: samples, signs, statistics and scores."""
