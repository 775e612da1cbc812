//! Servers that page as public APIs do. The names of their parameters and fields are those of each API's own document.

use std::collections::HashMap;

use serde_json::{Value, json};

/// One page, as a server has cut it.
pub(super) struct Page {
    pub(super) items: Vec<Value>,
    pub(super) start: usize,
    pub(super) size: usize,
    pub(super) total: usize,
}

impl Page {
    fn end(&self) -> usize {
        self.start + self.items.len()
    }

    fn has_more(&self) -> bool {
        self.end() < self.total
    }

    /// `None` on the last page.
    fn next<T>(&self, make: impl FnOnce(usize) -> T) -> Option<T> {
        self.has_more().then(|| make(self.end()))
    }

    fn token(&self) -> Option<String> {
        self.next(|end| format!("t+/{end}=="))
    }

    /// The number of the next page, from 1.
    fn next_page(&self) -> Option<usize> {
        self.next(|end| end / self.size + 1)
    }
}

/// How a request says where its page starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    /// Pages count from this number.
    Page(usize),
    Offset(usize),
    Token,
    LastId,
    /// The list is newest first, and goes on before an id.
    BeforeId,
}

pub(super) type Headers = Vec<(&'static str, String)>;

pub(super) struct Style {
    pub(super) name: &'static str,
    /// The parameters that the document declares, as `name:type`. With `POST` first, they are in the body.
    pub(super) declared: &'static str,
    pub(super) position: (&'static str, Position),
    pub(super) size: &'static str,
    pub(super) answer: fn(&Page) -> (Headers, Value),
}

impl Style {
    pub(super) fn document(&self) -> Value {
        let (is_post, declared) = self
            .declared
            .strip_prefix("POST ")
            .map_or((false, self.declared), |rest| (true, rest));
        let schemas = declared
            .split_whitespace()
            .filter_map(|one| one.split_once(':'))
            .map(|(name, kind)| (name, json!({ "type": kind })));
        let mut operation = json!({ "operationId": "list" });
        if is_post {
            let properties: HashMap<_, _> = schemas.collect();
            operation["requestBody"] = json!({ "required": true, "content": { "application/json": { "schema": { "type": "object", "properties": properties } } } });
        } else {
            operation["parameters"] = schemas
                .map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema }))
                .collect();
        }
        json!({ "openapi": "3.0.3", "paths": { "/things": { if is_post { "post" } else { "get" }: operation } } })
    }

    pub(super) fn states_total(&self) -> bool {
        let (headers, body) = (self.answer)(&Page {
            items: Vec::new(),
            start: 0,
            size: 1,
            total: 4_711,
        });
        format!("{headers:?}{body}").contains("4711")
    }
}

fn escaped(token: &str) -> String {
    form_urlencoded::byte_serialize(token.as_bytes()).collect()
}

fn link(relation: &str, address: Option<String>) -> Headers {
    address
        .map(|address| ("link", format!("<{address}>; rel=\"{relation}\"")))
        .into_iter()
        .collect()
}

/// An object without its nulls, as from a server that leaves empty fields out.
fn sparse(mut object: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null() && *value != json!([]));
    object
}

const HERE: &str = "http://localhost/things";

#[rustfmt::skip]
pub(super) const STYLES: [Style; 21] = [
    Style {
        name: "GitHub, whose links are on another route", declared: "page:integer per_page:integer since:string", position: ("page", Position::Page(1)), size: "per_page",
        answer: |page| (link("next", page.next_page().map(|next| format!("http://localhost/repositories/7/things?page={next}"))), json!(page.items)),
    },
    Style {
        name: "Gitea", declared: "page:integer limit:integer", position: ("page", Position::Page(1)), size: "limit",
        answer: |page| {
            let next = link("next", page.next_page().map(|next| format!("{HERE}?limit={}&page={next}", page.size)));
            ([next, vec![("x-total-count", page.total.to_string())]].concat(), json!(page.items))
        },
    },
    Style {
        name: "Stripe", declared: "starting_after:string ending_before:string limit:integer", position: ("starting_after", Position::LastId), size: "limit",
        answer: |page| (vec![], json!({ "object": "list", "url": "/things", "has_more": page.has_more(), "data": page.items })),
    },
    Style {
        name: "Slack", declared: "token:string cursor:string limit:integer", position: ("cursor", Position::Token), size: "limit",
        answer: |page| (vec![], json!({ "ok": true, "channels": page.items, "response_metadata": { "next_cursor": page.token().unwrap_or_default() } })),
    },
    Style {
        name: "Google", declared: "pageToken:string pageSize:integer", position: ("pageToken", Position::Token), size: "pageSize",
        answer: |page| (vec![], sparse(json!({ "kind": "drive#fileList", "files": page.items, "nextPageToken": page.token() }))),
    },
    Style {
        name: "OData", declared: "$top:integer $skip:integer", position: ("$skiptoken", Position::Token), size: "",
        answer: |page| {
            let next = page.token().map(|token| format!("{HERE}?$skiptoken={}", escaped(&token)));
            (vec![], sparse(json!({ "@odata.context": "$metadata#things", "@odata.nextLink": next, "value": page.items })))
        },
    },
    Style {
        name: "Kubernetes", declared: "continue:string limit:integer", position: ("continue", Position::Token), size: "limit",
        answer: |page| (vec![], json!({ "kind": "PodList", "apiVersion": "v1", "items": page.items, "metadata": sparse(json!({ "continue": page.token() })) })),
    },
    Style {
        name: "Django, by page", declared: "page:integer", position: ("page", Position::Page(1)), size: "",
        answer: |page| (vec![], json!({ "count": page.total, "next": page.next_page().map(|next| format!("{HERE}?page={next}")), "previous": null, "results": page.items })),
    },
    Style {
        name: "Django, by a cursor that is not declared", declared: "", position: ("cursor", Position::Token), size: "",
        answer: |page| (vec![], json!({ "next": page.token().map(|token| format!("{HERE}?cursor={}", escaped(&token))), "results": page.items })),
    },
    Style {
        name: "Spring Data REST", declared: "page:integer size:integer sort:array", position: ("page", Position::Page(0)), size: "size",
        answer: |page| {
            let next = page.next_page().map(|next| json!({ "href": format!("{HERE}?page={}&size={}", next - 1, page.size) }));
            let embedded = (!page.items.is_empty()).then(|| json!({ "owners": page.items }));
            let facts = json!({ "size": page.size, "totalElements": page.total, "totalPages": page.total.div_ceil(page.size), "number": page.start / page.size });
            (vec![], sparse(json!({ "_embedded": embedded, "_links": sparse(json!({ "self": { "href": HERE }, "next": next })), "page": facts })))
        },
    },
    Style {
        name: "Jira", declared: "startAt:integer maxResults:integer", position: ("startAt", Position::Offset(0)), size: "maxResults",
        answer: |page| (vec![], json!({ "expand": "names", "startAt": page.start, "maxResults": page.size, "total": page.total, "issues": page.items, "warningMessages": [] })),
    },
    Style {
        name: "Twilio", declared: "Page:integer PageToken:string PageSize:integer", position: ("PageToken", Position::Token), size: "PageSize",
        answer: |page| {
            let next = page.token().map(|token| format!("/things?PageSize={}&PageToken={}", page.size, escaped(&token)));
            (vec![], json!({ "messages": page.items, "next_page_uri": next, "page": 0, "page_size": page.size, "start": page.start, "end": page.end() }))
        },
    },
    Style {
        name: "HubSpot", declared: "after:string limit:integer size:integer", position: ("after", Position::Token), size: "limit",
        answer: |page| (vec![], sparse(json!({ "results": page.items, "paging": page.token().map(|token| json!({ "next": { "after": token } })) }))),
    },
    Style {
        name: "Notion", declared: "POST start_cursor:string page_size:integer", position: ("start_cursor", Position::Token), size: "page_size",
        answer: |page| (vec![], json!({ "object": "list", "results": page.items, "has_more": page.has_more(), "next_cursor": page.token() })),
    },
    Style {
        name: "DynamoDB", declared: "POST ExclusiveStartKey:object Limit:integer", position: ("ExclusiveStartKey", Position::Token), size: "Limit",
        answer: |page| (vec![], sparse(json!({ "Items": page.items, "Count": page.items.len(), "LastEvaluatedKey": page.next(|end| json!({ "n": end })) }))),
    },
    Style {
        name: "Discord", declared: "before:string after:string limit:integer", position: ("before", Position::BeforeId), size: "limit",
        answer: |page| (vec![], json!(page.items)),
    },
    Style {
        name: "Prefect", declared: "POST offset:integer limit:integer", position: ("offset", Position::Offset(0)), size: "limit",
        answer: |page| (vec![], json!(page.items)),
    },
    Style {
        name: "a token in a header", declared: "cursor:string", position: ("cursor", Position::Token), size: "",
        answer: |page| (vec![("x-next-cursor", page.token().unwrap_or_default())], json!(page.items)),
    },
    Style {
        name: "bare pages from 1", declared: "page:integer per_page:integer", position: ("page", Position::Page(1)), size: "per_page",
        answer: |page| (vec![], json!(page.items)),
    },
    Style {
        name: "bare pages from 0, whose total is the page's", declared: "page:integer per_page:integer", position: ("page", Position::Page(0)), size: "per_page",
        answer: |page| (vec![], json!({ "total": page.items.len(), "data": page.items })),
    },
    Style {
        name: "an index from 1", declared: "startIndex:integer count:integer", position: ("startIndex", Position::Offset(1)), size: "count",
        answer: |page| (vec![], json!({ "totalResults": page.total, "itemsPerPage": page.items.len(), "Resources": page.items })),
    },
];
