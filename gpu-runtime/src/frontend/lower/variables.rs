//! Records the user's variables and their scopes, in a kernel that is followed.

use super::state::{Flow, Lowerer, Place};
use crate::ir::{Variable, VariableId};

impl Lowerer {
    /// Brings a variable into scope. One that has no memory of its own gets a copy there.
    pub(super) fn record_variable(&mut self, name: &str, place: &Place) -> Flow {
        if !self.is_followed() {
            return Ok(());
        }
        let pointer = self.address(place.clone(), false)?;
        // A long array that is one of several has no one place.
        if let Some(region) = self.region_of(&pointer).filter(|_| pointer.terms.is_empty()) {
            let variables = &mut self.ir.kernel.variables;
            let outer = self.scope.replace(VariableId(variables.len() as u32));
            variables.push(Variable {
                name: name.to_owned(),
                ty: pointer.ty.element(),
                region,
                offset: pointer.offset as usize,
                site: self.ir.site,
                outer,
            });
        }
        Ok(())
    }

    /// The variables that `inner` declares go out of scope when it ends.
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope;
        let result = inner(self);
        self.scope = outer;
        result
    }
}

#[cfg(test)]
mod tests {
    use crate::frontend::lower::Flavor;
    use crate::ir::{Element, Scalar, Stmt, contains, parse, walk};
    use crate::prelude::*;

    #[device]
    fn double(half: u32) -> u32 {
        half * 2
    }

    #[kernel]
    fn sum(n: u32, out: &mut u32) {
        let mut total = 0;
        for i in 0..n {
            let n = f64::from(double(i));
            total += n as u32;
        }
        *out = total;
    }

    #[test]
    fn each_step_knows_the_variables_in_scope_and_memory_holds_them() {
        let gpu = Device::builder().name("h100").build().unwrap();
        let kernel = sum(3, &mut gpu.zeros(1).unwrap()).ir(Flavor::Followed);
        let mut scopes = Vec::new();
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Step { scope, .. } = inst.stmt {
                let names = Vec::from_iter(kernel.variables_in(scope).map(|it| &it.name[..]));
                scopes.push(names.join(" "));
            }
        });
        scopes.dedup();
        let expected = [
            "total out n",
            "i total out n",
            "half i total out n",
            "n i total out n",
            "total out n",
        ];
        assert_eq!(scopes, expected);

        let named_n = kernel.variables.iter().filter(|it| it.name == "n");
        let types = Vec::from_iter(named_n.map(|it| it.ty.clone()));
        assert_eq!(types, [Scalar::U32, Scalar::F64].map(Element::Scalar));
        for variable in &kernel.variables {
            let stores = |stmt: &Stmt| matches!(stmt, Stmt::Store { access, .. } if access.address.region == variable.region);
            assert!(contains(&kernel.body, &stores), "{variable:?}");
        }
        let text = kernel.to_string();
        assert_eq!(parse(&text).map(|it| it.to_string()), Ok(text));
    }
}
