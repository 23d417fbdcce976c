//! Saved searches, views and layouts: the same four routes for each kind.

use axum::Json;
use roost_model::action::Action;
use roost_model::{Outcome, Page, Paging, Saved, SavedKind, SavedName, SavedSpec};
use roost_state::saved;
use serde_json::{Map, Value};
use utoipa_axum::routes;

use super::Saving;
use crate::error::Answer;
use crate::extract::{Body, Here, Path, Query, Who};
use crate::rights::Routes;

pub fn routes() -> Routes {
    Routes::default().merge(searches()).merge(views()).merge(layouts())
}

macro_rules! saved_routes {
    ($routes:ident: $saved_kind:expr, $all:literal, $one:literal, $list:ident, $read:ident, $save:ident, $delete:ident) => {
        fn $routes() -> Routes {
            Routes::default()
                .allow(Action::Read, routes!($list))
                .allow(Action::Read, routes!($read))
                .allow(Action::Read, routes!($save))
                .allow(Action::Read, routes!($delete))
        }

        /// List the caller's own and the shared, by folder
        #[utoipa::path(get, path = $all, tag = "saved", params(Paging), responses((status = 200, body = Page<Saved>)))]
        async fn $list(cloud: Here, Who(caller): Who, Query(paging): Query<Paging>) -> Json<Page<Saved>> {
            Json(paging.cut(saved::list_saved(&cloud.state(), &caller, $saved_kind)))
        }

        /// Read the caller's own of that name, or else the shared one
        #[utoipa::path(
            get, path = $one, tag = "saved",
            params(("name" = SavedName, Path)),
            responses((status = 200, body = Saved))
        )]
        async fn $read(cloud: Here, Who(caller): Who, Path(name): Path<SavedName>) -> Answer<Saved> {
            Ok(Json(saved::read_saved(&cloud.state(), &caller, $saved_kind, &name)?))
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
            let save = |draft: &mut _| saved::save(draft, &caller, $saved_kind, &name, fields, saving.create);
            Ok(Json(cloud.decide(&caller, save).await?))
        }

        /// Delete one
        #[utoipa::path(
            delete, path = $one, tag = "saved",
            params(("name" = SavedName, Path)),
            responses((status = 200, body = Outcome))
        )]
        async fn $delete(cloud: Here, Who(caller): Who, Path(name): Path<SavedName>) -> Answer<Outcome> {
            let delete = |draft: &mut _| saved::delete_saved(draft, &caller, $saved_kind, &name);
            Ok(Json(cloud.decide(&caller, delete).await?))
        }
    };
}

saved_routes!(searches: SavedKind::Searches, "/searches", "/searches/{name}", list_searches, read_search, save_search, delete_search);
saved_routes!(views: SavedKind::Views, "/views", "/views/{name}", list_views, read_view, save_view, delete_view);
saved_routes!(layouts: SavedKind::Layouts, "/layouts", "/layouts/{name}", list_layouts, read_layout, save_layout, delete_layout);
