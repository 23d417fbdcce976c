//! What the identity provider's word does to users and their sign-ins.

use std::time::Duration;

use roost_model::{
    Caller, GroupName, NewInvitation, NewToken, NewUser, Problem, Role, Secret, User, UserPatch,
};
use roost_state::rows::{CONFIRMED_PREFIX, Confirmation, Identity, SecretHash};
use roost_state::single_sign_on::{
    Answer, NewSignIn, Person, RoleMapping, admit, claim_recheck, end_password_sign_ins,
    settle_recheck, store_sign_in,
};
use roost_state::{Draft, access, groups};
use serde_json::json;

use crate::builder::Cloud;

const ISSUER: &str = "https://id.example.com";
const RECHECK: Duration = Duration::from_mins(5);

fn mappings() -> Vec<RoleMapping> {
    let all = [
        "cn=admins,dc=example=admin",
        "staff=viewer",
        "ops=operator",
        "east=operator:east",
        "west=operator:west",
        "moon=operator:moon",
    ];
    all.iter().map(|it| it.parse().unwrap()).collect()
}

const ADMINS: &str = "cn=admins,dc=example";

fn person(subject: &str, groups: &[&str]) -> Person {
    Person {
        identity: Identity { issuer: ISSUER.to_owned(), subject: subject.to_owned() },
        name: "Ada@example.com".to_owned(),
        groups: groups.iter().map(|it| (*it).to_owned()).collect(),
    }
}

fn admitted(cloud: &mut Cloud, person: &Person) -> Result<User, Problem> {
    let id = cloud.answer(|draft| admit(draft, &mappings(), person))?;
    let users = access::list_users(&cloud.state, Default::default()).items;
    Ok(users.into_iter().find(|user| user.id == id).unwrap())
}

fn sign_in(cloud: &mut Cloud, person: &Person) -> SecretHash {
    let user = admitted(cloud, person).unwrap().id;
    let secret = format!("{CONFIRMED_PREFIX}{}", cloud.now.millis());
    let hash = SecretHash::of(&secret.into());
    cloud.answer(|draft| {
        let refresh_token = Some("encrypted".into());
        let confirmation =
            Some(Confirmation { until: draft.now + RECHECK, refresh_token, recheck: None });
        let ends_at = draft.now + access::SIGN_IN_LIFETIME;
        store_sign_in(
            draft,
            NewSignIn { user, hash, confirmation, ends_at, is_command_line: false },
        )
    });
    hash
}

fn caller(cloud: &Cloud, hash: SecretHash) -> Result<Caller, Problem> {
    access::authenticate(&cloud.state, hash, cloud.now)
}

fn claim(cloud: &mut Cloud, hash: SecretHash, issuer: &str) -> bool {
    cloud.answer(|draft| Ok(claim_recheck(draft, hash, issuer, RECHECK))).is_some()
}

fn settle(cloud: &mut Cloud, hash: SecretHash, answer: &Answer) {
    cloud.answer(|draft| settle_recheck(draft, hash, &mappings(), answer, "next".into()));
}

fn refusal<T>(cloud: &Cloud, use_case: impl Fn(&mut Draft) -> Result<T, Problem>) -> String {
    cloud.rehearse(|draft| Ok(use_case(draft).err())).0.unwrap().detail
}

#[test]
fn the_groups_at_the_provider_decide_the_rights_each_time() {
    let mut cloud = Cloud::default();
    for name in ["east", "west"] {
        let name: GroupName = name.parse().unwrap();
        cloud.answer(|draft| groups::create_group(draft, &name));
    }
    for (member_of, role, limit) in [
        (&[ADMINS, "east"][..], Role::Admin, None),
        (&["staff", "west", "east"][..], Role::Operator, Some(vec!["east", "west"])),
        (&["east", "ops"][..], Role::Operator, None),
        (&["east"][..], Role::Operator, Some(vec!["east"])),
        (&["moon"][..], Role::Viewer, None),
    ] {
        let user = admitted(&mut cloud, &person("1", member_of)).unwrap();
        let names =
            user.groups.as_ref().map(|all| Vec::from_iter(all.iter().map(|it| it.as_str())));
        assert_eq!((user.name.as_str(), user.role, names), ("Ada", role, limit));
    }
}

#[test]
fn the_audit_gives_a_user_of_the_provider_no_password() {
    let (cloud, person) = (Cloud::default(), person("1", &[ADMINS]));
    let (user, commit) = cloud.rehearse(|draft| admit(draft, &mappings(), &person));
    user.unwrap();
    let changes = &commit.history.events[0].changes;
    assert!(changes.iter().any(|it| it.field == "role"), "{changes:?}");
    assert!(changes.iter().all(|it| it.field != "password"), "{changes:?}");
}

#[test]
fn a_person_who_matches_no_group_gets_no_user() {
    let mut cloud = Cloud::default();
    for member_of in [&[][..], &["Staff", "sales"][..]] {
        assert_eq!(admitted(&mut cloud, &person("1", member_of)).unwrap_err().status, 403);
    }
    assert!(cloud.state.authored.is_empty());
}

#[test]
fn a_matching_name_takes_over_no_account() {
    let mut cloud = Cloud::default();
    let new = json!({"name": "ada", "role": "admin", "password": "long enough"});
    let new: NewUser = serde_json::from_value(new).unwrap();
    let local = cloud.answer(|draft| access::create_user(draft, &new, "hash".into()));

    let mut elsewhere = person("1", &["staff"]);
    elsewhere.identity.issuer = "https://other.example.com".to_owned();
    let people =
        [person("1", &["staff"]), person("2", &["staff"]), elsewhere, person("1", &["ops"])];
    let names = people.map(|it| admitted(&mut cloud, &it).unwrap().name.to_string());
    assert_eq!(names, ["Ada-2", "Ada-3", "Ada-4", "Ada-2"]);
    assert_eq!(access::read_user(&cloud.state, &local.name).unwrap(), local);
    assert_eq!(cloud.state.authored.values().filter(|it| it.travels()).count(), 1);
}

#[test]
fn a_sign_in_holds_only_while_the_provider_confirms_it() {
    let mut cloud = Cloud::default();
    let hash = sign_in(&mut cloud, &person("1", &["ops"]));
    assert!(!claim(&mut cloud, hash, ISSUER), "it is not due yet");

    cloud.now = cloud.now + RECHECK;
    assert_eq!(caller(&cloud, hash).unwrap_err().status, 401);
    assert!(!claim(&mut cloud, hash, "https://other.example.com"));
    assert!(claim(&mut cloud, hash, ISSUER) && !claim(&mut cloud, hash, ISSUER));
    settle(&mut cloud, hash, &Answer::Unanswered);
    assert!(caller(&cloud, hash).is_err() && !claim(&mut cloud, hash, ISSUER));

    cloud.now = cloud.now + Duration::from_secs(5);
    assert!(claim(&mut cloud, hash, ISSUER));
    let until = cloud.now + RECHECK;
    settle(&mut cloud, hash, &Answer::Confirmed { person: person("1", &["staff"]), until });
    assert_eq!(caller(&cloud, hash).unwrap().role, Role::Viewer);

    settle(&mut cloud, hash, &Answer::Refused);
    assert!(cloud.state.credentials.is_empty());
}

#[test]
fn losing_every_group_ends_every_sign_in_and_link() {
    let mut cloud = Cloud::default();
    let [one, _other] = [(); 2].map(|()| sign_in(&mut cloud, &person("1", &[ADMINS])));
    let ada = caller(&cloud, one).unwrap();
    let new: NewInvitation = serde_json::from_value(json!({"role": "admin"})).unwrap();
    cloud.answer(|draft| access::invite(draft, &ada, new.clone()));
    assert_eq!(cloud.state.credentials.len(), 3);

    let until = cloud.now + RECHECK;
    settle(&mut cloud, one, &Answer::Confirmed { person: person("1", &["sales"]), until });
    assert!(cloud.state.credentials.is_empty());
}

#[test]
fn a_user_of_the_provider_gets_no_password_no_other_role_and_no_token() {
    let mut cloud = Cloud::default();
    let hash = sign_in(&mut cloud, &person("1", &[ADMINS]));
    let (ada, name) = (caller(&cloud, hash).unwrap(), "Ada".parse().unwrap());
    let demotion = UserPatch { role: Some(Role::Viewer), ..UserPatch::default() };
    let password = || Some(Secret::from("hash"));
    let token = NewToken::new("deploy".parse().unwrap(), Role::Admin);
    for detail in [
        refusal(&cloud, |draft| access::patch_user(draft, &name, &demotion, None)),
        refusal(&cloud, |draft| {
            access::patch_user(draft, &name, &UserPatch::default(), password())
        }),
        refusal(&cloud, |draft| access::reset_password(draft, &ada, &name)),
        refusal(&cloud, |draft| access::sign_in(draft, ada.user.unwrap())),
        refusal(&cloud, |draft| access::create_token(draft, &ada, token.clone(), "authority")),
    ] {
        assert!(detail.contains("single sign-on"), "{detail}");
    }
    let shared = NewToken { cloud_owned: true, ..token };
    let issued =
        cloud.answer(|draft| access::create_token(draft, &ada, shared.clone(), "authority"));
    assert_eq!((issued.details.owner, issued.details.created_by.as_str()), (None, "Ada"));
}

#[test]
fn turning_passwords_off_ends_only_the_sign_ins_that_took_one() {
    let mut cloud = Cloud::default();
    let new = json!({"name": "bob", "role": "admin", "password": "long enough"});
    let new: NewUser = serde_json::from_value(new).unwrap();
    let bob = cloud.answer(|draft| access::create_user(draft, &new, "hash".into())).id;
    let by_password = SecretHash::of(&cloud.answer(|draft| access::sign_in(draft, bob)).secret);
    let by_provider = sign_in(&mut cloud, &person("1", &["staff"]));

    cloud.answer(end_password_sign_ins);
    assert!(caller(&cloud, by_password).is_err() && caller(&cloud, by_provider).is_ok());
}

#[test]
fn a_renamed_user_is_still_the_same_person() {
    let mut cloud = Cloud::default();
    let hash = sign_in(&mut cloud, &person("1", &[ADMINS]));
    let ada = caller(&cloud, hash).unwrap();
    let renaming = json!({"kind": "user", "name": "Ada", "to": "lovelace"});
    let renaming: roost_model::Renaming = serde_json::from_value(renaming).unwrap();
    cloud.answer(|draft| roost_state::sites::rename(draft, &ada, &renaming));
    assert_eq!(admitted(&mut cloud, &person("1", &[ADMINS])).unwrap().name, "lovelace");
}
