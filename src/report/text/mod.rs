//! How each result displays, one file for each.
