# One connection's life on the box: answer requests, then end the job's processes, then free the lock.

my ($token, $workdir, $folder, $scratch, $lock, $lock_is_ours, $claim);
my $HOLDER = 'gates-holder-1 ';
my $OWNER = "gates-checkout-1\n";

sub absolute { $_[0] =~ m{^/} ? $_[0] : "$ENV{HOME}/" . $_[0] =~ s{^~(/|\z)}{}r }

sub hello {
    ($token, $patience, $workdir, my $name) = @_;
    make_folders($workdir = absolute($workdir) =~ s{(?<=.)/+\z}{}r);
    ($folder, $scratch) = ("$workdir/$name", "$workdir/$name/attempt-$token");
    return $workdir, $folder, $scratch;
}

sub open_lock {
    my $file;
    # A lock file that another user made can still be locked, through a descriptor for reading.
    sysopen $file, $_[0], O_RDWR | O_CREAT or sysopen $file, $_[0], O_RDONLY or die "cannot open $_[0]: $!\n";
    return $file;
}

sub holder {
    my ($path) = @_;
    my $inode = (stat $path)[1];
    my ($pid) = slurp('/proc/locks') =~ /^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:\w+:$inode /m;
    my ($writer, $who) = slurp($path) =~ /^$HOLDER(\d+) (.*)/;
    return $who if $who && (!$pid || $pid == $writer);
    return $pid ? "process $pid " . slurp("/proc/$pid/comm") =~ s/(.+)\n/($1)/r : 'another program';
}

# Returns nothing once the lock is ours, and else who has it. With no `$who` it only looks.
sub try_lock {
    my ($path, $who) = (absolute($_[0]), $_[1]);
    my $file = open_lock($path);
    unless (flock $file, LOCK_EX | LOCK_NB) {
        return holder($path) if $! == POSIX::EWOULDBLOCK;
        die "cannot lock $path: $!\n";
    }
    return unless $who;
    return try_lock(@_) if (stat $file)[1] != ((stat $path)[1] // -1);
    my $busy = claim_folder();
    return $busy if $busy;
    $lock = $file;
    $lock_is_ours = slurp($path) =~ /^(\z|$HOLDER)/ && truncate $lock, 0;
    syswrite $lock, "$HOLDER$$ $who\n" if $lock_is_ours;
    start_keeper();
    return;
}

# Sync deletes files, so it works only in a folder that bears our mark.
sub claim_folder {
    mkdir $folder;
    is_folder($folder) or die "cannot create the folder $folder: $!\n";
    store("$folder/owner", $OWNER) unless entries($folder);
    slurp("$folder/owner") eq $OWNER or die "$folder was not made by this version of nox-gates; move it away\n";
    my $file = open_lock("$folder/owner");
    flock $file, LOCK_EX | LOCK_NB or return 'an attempt from this checkout, under another lock';
    $claim = $file;
    remove("$folder/$_") for grep { /^attempt-/ } entries($folder);
    remove("$folder/tree") unless is_folder("$folder/tree");
    make_folders($_) for "$folder/tree", "$folder/notes";
    mkdir $scratch, 0700 and chdir "$folder/tree" or die "cannot use $folder: $!\n";
    return;
}

# A second process shares the lock, so that the job's processes end first even if this one is killed.
my ($keeper, $leash);

sub start_keeper {
    pipe my $watch, $leash or die "no pipe: $!\n";
    return if $keeper = fork // die "cannot start a process: $!\n";
    POSIX::setsid();
    $SIG{$_} = 'IGNORE' for qw(HUP INT TERM);
    close $leash;
    open $_, '+<', '/dev/null' for \*STDIN, \*STDOUT, \*STDERR;
    sysread $watch, my $done, 1 or eval { clear_up() };
    POSIX::_exit(0);
}

sub clear_up {
    end_running();
    my $ended = end_all(sub { marked("GATES_ATTEMPT=$token") });
    return unless $lock;
    # A container is no child of ours, so its removal is left in a file.
    if (my ($env, $path, @argv) = unpack '(N/a*)*', slurp("$scratch/deferred")) {
        open my $null, '>', '/dev/null';
        my ($began, $pid) = (time, spawn('/', $env, $path, \@argv, $null, $null));
        sleep 0.01 while waitpid($pid, POSIX::WNOHANG) == 0 && (time - $began < 30 || kill 'KILL', $pid);
    }
    eval { remove($scratch) };
    truncate $lock, 0 if $lock_is_ours;
    $ended or die "some of the job's processes did not end\n";
}

sub release {
    local @SIG{qw(HUP INT TERM)} = ('IGNORE') x 3;
    my $error = eval { clear_up(); 1 } ? '' : $@;
    flock $_, LOCK_UN for grep { $_ } $claim, $lock;
    syswrite $leash, '.' and waitpid $keeper, 0 if $keeper;
    undef $_ for $lock, $claim, $keeper;
    die $error if $error;
    return;
}

my %ANSWERED = (
    hello => \&hello, lock => \&try_lock, unlock => \&release,
    run => \&run, tools => \&tools, boot => \&boot, boot_state => \&boot_state,
    end_marked => sub { my ($mark) = @_; end_all(sub { marked($mark) }) },
    scan => \&scan, children => \&children, commit => \&commit, survey => \&survey, get => \&get,
    read => \&slurp,
);
# These get no answer, which saves a round trip each. The next answer reports their first error.
my %SILENT = (
    beat => sub { }, drop => \&drop, data => \&data, put => \&put, land => \&land, write => \&store,
    mkdir => \&make_folders, remove => \&remove, rename => sub { rename $_[0], $_[1] },
    defer => sub { store("$scratch/deferred", pack '(N/a*)*', @_) },
);

sub serve {
    my $fault;
    while (1) {
        my ($name, @fields) = receive();
        my @answer;
        if (!$fault || $name eq 'unlock') {
            eval { @answer = ($ANSWERED{$name} // $SILENT{$name})->(@fields); 1 } or $fault = $@;
        }
        die $fault if ref $fault;
        next if $SILENT{$name};
        reply($fault ? ('error', $fault) : ('ok', @answer));
        undef $fault;
    }
}

$0 = 'gates-remote';
$SIG{$_} = 'IGNORE' for qw(PIPE XFSZ);
$SIG{$_} = sub { abandon("it got SIG$_[0]") } for qw(HUP INT TERM);
syswrite STDOUT, "\ngates-box-ready\n";
fcntl STDOUT, F_SETFL, O_NONBLOCK | fcntl STDOUT, F_GETFL, 0;
eval { serve() };
my $reason = ref $@ ? $@->{abandoned} : $@;
release() if $token;
print STDERR "the box ended the attempt: $reason\n";
