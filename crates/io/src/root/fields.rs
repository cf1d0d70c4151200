//! The names under which a tree's or an RNTuple's columns are offered. Besides their own, there
//! are those of ROOT's other spellings that a job asks for.

use super::format::{Array, Dataset, Described, Stored};
use crate::element;
use semilep_core::input::table::{excerpt, matches, same_name};
use std::sync::Arc;

pub(super) struct Listed {
    pub(super) name: String,
    /// Its values, or the words after its name that say why they cannot be read.
    pub(super) stored: Result<Arc<dyn Stored>, String>,
}

pub(super) fn list(dataset: Dataset, expected: &[&str]) -> Vec<Listed> {
    let columns = dataset.columns;
    let mut copies = members(&columns, expected);
    let mut names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let mut elements = Vec::new();
    for &wanted in expected {
        if names.iter().any(|name| same_name(name, wanted)) {
            continue;
        }
        if let Some(at) = only(&columns, |column| is_lone_leaf(column, wanted)) {
            // A second name would look like a column that nothing reads, such as a forgotten weight.
            if expected.iter().any(|other| same_name(other, &names[at])) {
                copies.push((wanted.to_owned(), at));
            } else {
                wanted.clone_into(&mut names[at]);
            }
        } else if let Some((name, indices)) = element::split(wanted)
            && let Some(array) = find_array(&columns, name)
        {
            let stored = match (&array.array, &array.stored) {
                (Some(array), _) => array.element(&indices).map(Arc::from),
                (None, Ok(_)) => Err("is an element of a column that is no array".to_owned()),
                (None, Err(reason)) => Err(format!("is part of a column that {reason}")),
            };
            let name = wanted.to_owned();
            elements.push(Listed { name, stored });
        }
    }
    let listed = |(column, name): (Described, String)| {
        let advice = |array: Box<dyn Array>| {
            element::advice(&excerpt(without_dimensions(&name)), array.dimensions())
        };
        let advice = column.array.map(advice).unwrap_or_default();
        let stored = column
            .stored
            .map(Arc::from)
            .map_err(|reason| reason + &advice);
        Listed { name, stored }
    };
    let mut fields: Vec<Listed> = columns.into_iter().zip(names).map(listed).collect();
    for (name, at) in copies {
        let stored = fields[at].stored.clone();
        fields.push(Listed { name, stored });
    }
    fields.extend(elements);
    fields
}

/// The position of the one column that `fits`.
fn only(columns: &[Described], fits: impl Fn(&Described) -> bool) -> Option<usize> {
    let mut found = (0..columns.len()).filter(|&at| fits(&columns[at]));
    found.next().filter(|_| found.next().is_none())
}

/// As in ROOT, a branch `mass` with the one leaf `M` is also `M` and `mass.M`.
fn is_lone_leaf(column: &Described, wanted: &str) -> bool {
    let after_branch = wanted
        .strip_prefix(&column.name)
        .and_then(|rest| rest.strip_prefix('.'));
    let leaf = column.leaf_name.as_deref().unwrap_or(&column.name);
    after_branch == Some(leaf) || column.leaf_name.as_deref() == Some(wanted)
}

/// The branch of an array may be called `x[3]`.
fn without_dimensions(name: &str) -> &str {
    name.split('[').next().unwrap_or(name)
}

fn is_member_named(column: &Described, wanted: &str) -> bool {
    let last_part = without_dimensions(&column.name)
        .rsplit('.')
        .next()
        .filter(|_| column.is_member);
    last_part.is_some_and(|part| same_name(part, wanted))
}

fn find_array<'a>(columns: &'a [Described], name: &str) -> Option<&'a Described> {
    let at = only(columns, |column| without_dimensions(&column.name) == name)
        .or_else(|| {
            only(columns, |column| {
                without_dimensions(&column.name).eq_ignore_ascii_case(name)
            })
        })
        .or_else(|| {
            only(columns, |column| {
                is_lone_leaf(column, name) || is_member_named(column, name)
            })
        })?;
    Some(&columns[at])
}

/// As in ROOT, `q2` also finds the one member `event.q2`, unless the plain columns are those that
/// are mostly asked for. Each name comes with its column's position.
fn members(columns: &[Described], expected: &[&str]) -> Vec<(String, usize)> {
    let member = |&wanted: &&str| {
        let is_named =
            |column: &Described| same_name(&column.name, wanted) || is_lone_leaf(column, wanted);
        let at = only(columns, |column| {
            is_named(column) || is_member_named(column, wanted)
        })?;
        (!is_named(&columns[at])).then(|| (wanted.to_owned(), at))
    };
    let mut members: Vec<_> = expected.iter().filter_map(member).collect();
    members.sort_by_key(|member| member.1);
    members.dedup_by_key(|member| member.1);
    let plain = columns.iter().filter(|column| !column.is_member);
    if members.len() <= matches(plain.map(|column| column.name.as_str()), expected) {
        members.clear();
    }
    members
}
