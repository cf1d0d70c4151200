//! Names such as `B_DTF_M[0]`, which pick one element of an array in each row.

/// The array's name, and the element's position along each of its dimensions.
pub(crate) fn split(name: &str) -> Option<(&str, Vec<usize>)> {
    let (array, rest) = name.strip_suffix(']')?.split_once('[')?;
    let indices: Option<_> = rest.split("][").map(|index| index.parse().ok()).collect();
    Some((array, indices?))
}

/// Why the `indices` pick nothing of an array with these `lengths`, of which those that vary are
/// not given. The words follow the element's name.
pub(crate) fn check(indices: &[usize], lengths: &[Option<usize>]) -> Result<(), String> {
    if indices.len() != lengths.len() {
        let example = "[0]".repeat(lengths.len());
        return Err(format!(
            "needs one index for each dimension, as in {example}"
        ));
    }
    let mut pairs = indices.iter().zip(lengths);
    match pairs.find_map(|(&index, length)| length.filter(|&length| index >= length)) {
        Some(length) => Err(format!(
            "lies beyond its array, which has {length} elements, counted from 0"
        )),
        None => Ok(()),
    }
}

/// Ends the reason why a whole array cannot be read.
pub(crate) fn advice(array: &str, dimensions: usize) -> String {
    format!(
        "; name one element, as in `{array}{}`",
        "[0]".repeat(dimensions)
    )
}
