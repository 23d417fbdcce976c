//! Saved searches, views and layouts: the same four routes for each shelf.

use axum::Json;
use roost_model::{Outcome, Page, Paging, Saved, SavedName, SavedSpec, Shelf};
use serde_json::{Map, Value};
use utoipa_axum::routes;

use super::{Routes, Saving};
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};

pub fn routes() -> Routes {
    Routes::default().merge(searches()).merge(views()).merge(layouts())
}

macro_rules! shelf {
    ($routes:ident: $shelf:expr, $all:literal, $one:literal, $list:ident, $read:ident, $save:ident, $delete:ident) => {
        fn $routes() -> Routes {
            Routes::default().routes(routes!($list)).routes(routes!($read, $save, $delete))
        }

        /// List the caller's own and the shared, by folder
        #[utoipa::path(get, path = $all, tag = "saved", params(Paging), responses((status = 200, body = Page<Saved>)))]
        async fn $list(cloud: Here, Who(caller): Who, Query(paging): Query<Paging>) -> Json<Page<Saved>> {
            Json(paging.cut(cloud.shelf(&caller, $shelf)))
        }

        /// Read the caller's own of that name, or else the shared one
        #[utoipa::path(
            get, path = $one, tag = "saved",
            params(("name" = SavedName, Path)),
            responses((status = 200, body = Saved))
        )]
        async fn $read(cloud: Here, Who(caller): Who, Path(name): Path<SavedName>) -> Answer<Saved> {
            Ok(Json(cloud.saved(&caller, $shelf, &name)?))
        }

        /// Create or replace one
        #[utoipa::path(
            put, path = $one, tag = "saved",
            params(("name" = SavedName, Path), Saving),
            request_body = SavedSpec,
            responses((status = 200, body = Saved))
        )]
        async fn $save(
            cloud: Here,
            Who(caller): Who,
            Path(name): Path<SavedName>,
            Query(saving): Query<Saving>,
            Body(fields): Body<Map<String, Value>>,
        ) -> Answer<Saved> {
            Ok(Json(cloud.save(&caller, $shelf, &name, fields, saving.create).await?))
        }

        /// Delete one
        #[utoipa::path(
            delete, path = $one, tag = "saved",
            params(("name" = SavedName, Path)),
            responses((status = 200, body = Outcome))
        )]
        async fn $delete(cloud: Here, Who(caller): Who, Path(name): Path<SavedName>) -> Answer<Outcome> {
            Ok(Json(cloud.delete_saved(&caller, $shelf, &name).await?))
        }
    };
}

shelf!(searches: Shelf::Searches, "/searches", "/searches/{name}", list_searches, read_search, save_search, delete_search);
shelf!(views: Shelf::Views, "/views", "/views/{name}", list_views, read_view, save_view, delete_view);
shelf!(layouts: Shelf::Layouts, "/layouts", "/layouts/{name}", list_layouts, read_layout, save_layout, delete_layout);
