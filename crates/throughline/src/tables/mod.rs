//! A tool's list as a table: its pages, its rows, and SQL over them. Nothing here makes a request.

mod answer;
mod next_address;
mod pager;
mod request;
mod rows;
mod signs;
mod sql;

pub(crate) use self::{
    answer::{Answer, Expected, Form},
    pager::Pager,
    request::{Arguments, typed},
    rows::{Rows, Table},
    sql::{Database, Selection, Statement},
};
