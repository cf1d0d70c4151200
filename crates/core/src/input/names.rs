//! The ways in which a user may spell a column's name.

/// What basf2's `MakeROOTCompatible` puts after two underscores, in place of each of these.
const BASF2_ESCAPES: [(char, &str); 35] = [
    (' ', "sp"),
    (',', "cm"),
    (':', "cl"),
    ('=', "eq"),
    ('<', "st"),
    ('>', "gt"),
    ('.', "pt"),
    ('+', "pl"),
    ('-', "mi"),
    ('(', "bo"),
    (')', "bc"),
    ('{', "co"),
    ('}', "cc"),
    ('[', "so"),
    (']', "sc"),
    ('`', "to"),
    ('´', "tc"),
    ('^', "ha"),
    ('°', "ci"),
    ('$', "do"),
    ('§', "pa"),
    ('%', "pr"),
    ('!', "em"),
    ('?', "qm"),
    (';', "sm"),
    ('#', "hs"),
    ('*', "mu"),
    ('/', "sl"),
    ('\\', "bl"),
    ('\'', "sq"),
    ('"', "dq"),
    ('~', "ti"),
    ('|', "pi"),
    ('&', "am"),
    ('@', "at"),
];

/// The name under which basf2 stores a variable such as `daughter(1, M2)`.
pub(crate) fn as_basf2_stores(name: &str) -> String {
    let mut stored = String::new();
    for letter in name.chars() {
        match BASF2_ESCAPES.iter().find(|(known, _)| *known == letter) {
            Some((_, escape)) => stored.extend(["__", escape]),
            None => stored.push(letter),
        }
    }
    stored
}

/// As [`as_basf2_stores`], without the spaces, which mean nothing to basf2.
pub(crate) fn basf2_variable(name: &str) -> String {
    as_basf2_stores(name).replace("__sp", "")
}
