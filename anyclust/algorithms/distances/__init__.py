"""What the methods that compare rows with one another share: metrics, searches and spanning trees."""
