//! Searches and filters, checked against brute force on the rows.

mod edge_cases;
mod exact;
mod families;
mod filters;
mod greedy;
mod table;
