# Commands on the box. Each has a session of its own, and a mark in its environment that its children keep.

my ($running, $booting);

sub set_variables {
    my ($env, $path) = @_;
    /^([^=]+)=(.*)\z/s and $ENV{$1} = $2 for items($env);
    $ENV{PATH} = join ':', (map { s{^~(?=/)}{$ENV{HOME}}r } items($path)), $ENV{PATH};
}

# These differ from one connection to the next, and say nothing of the tools.
my $OF_SESSION = qr/^(SSH_|XDG_SESSION_|DBUS_|KRB5|(_|SHLVL|PWD|OLDPWD)\z)/;

# What identifies the tools outside the tree. A command may start any program on its PATH, or in the `bin` of a
# variable such as JAVA_HOME, so all of those count, with those that the words name and their interpreters.
sub tools {
    my ($env, $path, $words) = @_;
    require Cwd;
    local %ENV = %ENV;
    set_variables($env, $path);
    my @names = sort grep { !/$OF_SESSION/ } keys %ENV;
    my $tree = POSIX::getcwd() . '/';
    my $outside = sub { grep { m{^/} && -d && index(Cwd::abs_path($_), $tree) } @_ };
    my @on_path = $outside->(split /:/, $ENV{PATH});
    my @homes = $outside->(map { "$ENV{$_}/bin" } grep { /.(HOME|ROOT)\z/ } @names);
    my (%seen, %read);
    my @programs = map { my $folder = $_; map { "$folder/$_" } sort(entries($folder)) }
        grep { !$seen{ Cwd::abs_path($_) }++ } @on_path, @homes;
    my @left = items($words);
    while (defined(my $word = shift @left)) {
        next if $read{$word}++;
        my ($file) = grep { -f && -x _ } $word =~ m{^/} ? $word : map { "$_/$word" } @on_path or next;
        push @programs, $file;
        open my $program, '<:raw', $file or next;
        read $program, my $head, 256;
        push @left, split ' ', $1 if $head =~ /^#!(.*)/;
    }
    my @stamps = map { my @seen = Time::HiRes::stat($_); @seen && -f _ && -x _ ? "$_ @seen[1, 7, 10]" : () } @programs;
    return joined(@stamps, map { "$_=$ENV{$_}" } @names);
}

# Perl opens files close-on-exec, so no command inherits the lock.
sub spawn {
    my ($cwd, $env, $path, $argv, $out, $err) = @_;
    my $pid = fork // die "cannot start a process: $!\n";
    return $pid if $pid;
    POSIX::setsid();
    $SIG{$_} = 'DEFAULT' for qw(PIPE XFSZ HUP INT TERM CHLD);
    open STDIN, '<', '/dev/null';
    open STDOUT, '>&', $out;
    open STDERR, '>&', $err;
    set_variables($env, $path);
    $ENV{PWD} = $cwd;
    no warnings 'exec';
    my $entered = chdir $cwd;
    exec { $argv->[0] } @$argv if $entered;
    print STDERR $entered ? $argv->[0] : $cwd, ": $!\n";
    POSIX::_exit(127);
}

sub exit_status { $? & 127 ? 128 + ($? & 127) : $? >> 8 }

# It reads as empty during an exec. Kernel threads have no program, and a sleeping process is in no exec.
sub environment {
    my ($process, $began) = ("/proc/$_[0]", time);
    while (1) {
        my $found = slurp("$process/environ");
        return $found if length($found) || !readlink("$process/exe") || time - $began > 0.5;
        return slurp("$process/environ") if slurp("$process/stat") !~ /.*\) [RD] /s;
        sleep 0.0005;
    }
}

sub marked {
    my ($mark) = @_;
    return map { /^\s*(\d+) .* \Q$mark\E\b/ } `ps -xEww -o pid=,command=` unless -e '/proc/self/environ';
    my @own = grep { /^\d+\z/ && -O "/proc/$_" } entries('/proc');
    return grep { index("\0" . environment($_), "\0$mark\0") >= 0 } @own;
}

# `$find` lists what is left. It is asked nicely first, for two seconds.
sub end_all {
    my ($find) = @_;
    my ($began, %asked) = (time);
    while (my @left = $find->()) {
        return 0 if time - $began > 10;
        kill 'KILL', @left if time - $began > 2;
        for my $signal ('TERM', 'CONT') { kill $signal, grep { !$asked{$_} } @left }
        @asked{@left} = (1) x @left;
        sleep 0.005;
    }
    return 1;
}

sub end_running {
    my $group = $running or return;
    my $began = time;
    kill $_, -$group, $group for 'TERM', 'CONT';
    sleep 0.005 while waitpid($group, POSIX::WNOHANG) == 0 && time - $began < 2;
    kill 'KILL', -$group;
    waitpid $group, 0;
    undef $running;
}

# With `$spare`, what the command leaves behind lives on: a probe may start the adb server.
sub run {
    my ($cwd, $env, $path, $timeout, $spare, @argv) = @_;
    pipe my $out, my $out_end and pipe my $err, my $err_end and pipe my $bell, my $rope or die "no pipe: $!\n";
    local $SIG{CHLD} = sub { syswrite $rope, '.' };
    $running = spawn($cwd, $env, $path, \@argv, $out_end, $err_end);
    close $_ for $out_end, $err_end;
    my %open = (out => $out, err => $err);
    my $forward = sub {
        my %ready = map { $_ => 1 } await($_[0], [$bell, values %open]);
        sysread $bell, my $rings, 64 if delete $ready{$bell};
        for my $name (grep { $ready{ $open{$_} } } sort keys %open) {
            sysread($open{$name}, my $chunk, 1 << 16) or delete $open{$name} and next;
            reply($name, $chunk);
        }
        return scalar %ready;
    };
    my ($began, $status) = (time);
    until (defined $status) {
        $forward->(0.05);
        if (waitpid($running, POSIX::WNOHANG) > 0) {
            $status = exit_status();
            kill 'KILL', -$running unless $spare;
            undef $running;
        } elsif ($timeout && time - $began > $timeout) {
            end_running();
            $status = 'timeout';
        }
    }
    # A pipe holds at most 1 MiB, so whatever comes after that is a daemon's.
    $forward->(0) or last for 1 .. 20;
    return $status;
}

sub boot {
    my ($log, $cwd, $env, $path, @argv) = @_;
    unlink $log;  # it may be another user's
    open my $file, '>', $log or die "cannot write $log: $!\n";
    $booting = spawn($cwd, $env, $path, \@argv, $file, $file);
    return;
}

# The boot command's exit status once it has one, and the end of its output.
sub boot_state {
    my $status = waitpid($booting, POSIX::WNOHANG) > 0 ? exit_status() : '';
    return $status, slurp($_[0]) =~ /(.{0,2000})\z/s;
}
